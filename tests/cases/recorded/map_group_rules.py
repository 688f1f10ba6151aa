"""Trigger rules of tasks inside a group that is expanded at run time."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task, task_group
from airflow.sdk.exceptions import AirflowSkipException


@task
def echo(n):
    return n


@task
def end(how):
    if how != "ok":
        raise AirflowSkipException if how == "skip" else ValueError


@task_group
def rules(how):
    first = end(how)
    for rule in "one_success one_failed one_done all_failed all_skipped none_skipped none_failed none_failed_min_one_success all_done_min_one_success".split():
        first >> EmptyOperator(task_id=rule, trigger_rule=rule)


with DAG("literal"):
    rules.expand(how=["ok", "skip", "fail"])
with DAG("late"):
    rules.expand(how=echo(["ok", "skip", "fail"]))
