"""A branch or short circuit inside an expanded group decides for its own index."""

from airflow.sdk import DAG, task, task_group


@task
def echo(n):
    return n


@task.branch
def choose(n):
    return "branching.odd" if n % 2 else "branching.even"


@task.short_circuit
def gate(n):
    return n % 2


@task_group
def branching(n):
    choose(n) >> [echo.override(task_id="odd")(n), echo.override(task_id="even")(n)]


@task_group
def gated(n):
    gate(n) >> echo(n) >> echo.override(task_id="last", trigger_rule="all_done")(n)


with DAG("map_branch_in_group"):
    branching.expand(n=[1, 2])
    gated.expand(n=echo([1, 2]))
