"""Mapped tasks with multiple_outputs, do_xcom_push and classic expand_kwargs."""

from datetime import timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import (
    PythonOperator,
)
from airflow.sdk import (
    DAG,
    literal,
    task,
)


@task(multiple_outputs=True)
def split(n):
    return {"a": n}


@task
def show(values):
    return list(values)


@task(do_xcom_push=False)
def quiet(n=0):
    return [n]


with DAG("map_multiple_outputs", default_args={"retries": 1, "retry_delay": timedelta(0)}):
    show(split.expand(n=[1, 2])["a"])
    show(quiet.expand(n=[1, 2]))
    show.expand(values=quiet())
    BashOperator.partial(task_id="shell").expand_kwargs(
        [{"bash_command": "echo $A", "env": {"A": "1"}}, {"bash_command": "exit 1"}]
    )
    PythonOperator.partial(task_id="python", python_callable=lambda x: x).expand(
        op_kwargs=show(literal([{"x": "{{ ds }}"}]))
    )
