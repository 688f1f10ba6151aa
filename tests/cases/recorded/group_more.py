"""Groups made by argument, returned lists and dicts, nested decorators and mapped tasks in groups."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import (
    DAG,
    TaskGroup,
    chain,
    chain_linear,
    cross_downstream,
    task,
    task_group,
)


@task
def echo(n=1):
    return n


@task_group(group_id="inner", prefix_group_id=False)
def inner():
    return [echo(), echo()]


@task_group(default_args={"retries": 2})
def outer(n):
    """Doc."""
    pair = inner()
    return {"a": echo(pair), "b": echo.expand(n=[n, n])}


with DAG("group_more") as d:
    parts = outer(5)
    echo(parts["a"]) >> inner() >> echo()
    parent = TaskGroup("p")
    child = TaskGroup("c", parent_group=parent)
    echo.override(task_group=child)() >> EmptyOperator(task_id="e", task_group=parent)
    [echo(), echo()] >> parent >> [echo(), echo()]
    with TaskGroup("x") as x:
        echo() >> echo()
    x << parent
    chain(x, [echo(), echo()], TaskGroup("void"), echo())
    with TaskGroup("s", add_suffix_on_collision=True):
        echo()
    with TaskGroup("s", add_suffix_on_collision=True):
        echo()
    cross_downstream([x], [echo()])
    chain_linear(parts["b"], [echo(), echo()], echo())
outside = DAG("outside", default_args={"retries": 1, "retry_delay": 0})
group = TaskGroup("g", dag=outside)
EmptyOperator(task_id="a", dag=outside, task_group=group) >> PythonOperator(
    task_id="b", python_callable=lambda: 1 / 0
)


@outside.task
def bound():
    return 1


bound()
