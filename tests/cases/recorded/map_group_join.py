"""In a group expanded at run time, none_failed_min_one_success leaves a removed row behind."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task, task_group


@task
def echo(n):
    return n


@task_group
def joined(n):
    return echo.override(task_id="after")(
        echo.override(task_id="join", trigger_rule="none_failed_min_one_success")(echo(n))
    )


@task_group
def last(n):
    return echo.override(task_id="join", trigger_rule="none_failed_min_one_success")(echo(n))


with DAG("inside"):
    joined.expand(n=echo([1, 2])) >> EmptyOperator(task_id="end")
with DAG("outside"):
    last.expand(n=echo([1, 2])) >> EmptyOperator(task_id="end")
with DAG("tolerant"):
    last.expand(n=echo([1, 2])) >> EmptyOperator(task_id="end", trigger_rule="all_done")
