"""Branches and short circuits before mapped tasks, and mapped ones before plain tasks."""

from airflow.sdk import DAG, task


@task
def echo(n):
    return n


@task.branch
def choose(n):
    return n


@task.short_circuit
def gate(n):
    return n


with DAG("before"):
    choose("kept") >> [
        echo.override(task_id="kept").expand(n=[1, 2]),
        echo.override(task_id="dropped").expand(n=[1, 2]),
        echo.override(task_id="late").expand(n=echo([1])),
    ]
    gate(0) >> echo(1) >> echo.override(task_id="tolerant", trigger_rule="all_done").expand(n=[1, 2])
with DAG("mapped"):
    gate.expand(n=[0, 1]) >> [echo(1), echo.override(task_id="paired").expand(n=[1, 2])]
    choose.expand(n=["a", "b"]) >> [
        echo.override(task_id="a")(1),
        echo.override(task_id="b").expand(n=[1, 2]),
    ]
