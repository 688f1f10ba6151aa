"""Expanded groups over results, with partial and expand_kwargs, and what their consumers get."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task, task_group


@task
def echo(n):
    return n


@task
def show(n):
    return [type(n).__name__, list(n) if not isinstance(n, (int, type(None))) else n]


@task_group
def pair(n, extra=0):
    return echo(echo([n, extra]))


@task_group
def single(n):
    return echo(n)


@task_group
def unrelated(n):
    EmptyOperator(task_id="first") >> echo(n)


with DAG("map_group_shapes"):
    show(pair.partial(extra=9).expand(n=echo([1, 2])))
    show(pair.override(group_id="by_kwargs").expand_kwargs([{"n": 1, "extra": 2}]))
    show(single.expand(n=[5]))
    show.override(trigger_rule="all_done")(single.override(group_id="none").expand(n=[]))
    show.override(trigger_rule="all_done")(single.override(group_id="none_later").expand(n=echo([])))
    show(single.override(group_id="templated").expand(n=["{{ ds }}"]))
    unrelated.expand(n=echo([1, 2]))
    echo.override(task_id="over_group").expand(n=single.override(group_id="source").expand(n=[[1], [2]]))
    single.override(group_id="over_mapped").expand(n=echo.override(task_id="many").expand(n=[3, 4]))
