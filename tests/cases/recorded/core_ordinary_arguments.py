"""Descriptive arguments, params at every level, and arguments of a @dag function in every place."""

from datetime import timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import (
    PythonOperator,
)
from airflow.sdk import (
    Param,
    TaskGroup,
    dag,
    task,
)


@task(
    params={"own": 1},
    task_display_name="Shown",
    doc_md="x",
    pool="default_pool",
    queue="q",
    priority_weight=3,
)
def read(value=None, task=None, params=None, dag_run=None):
    return [value, dict(task.params), params, dag_run.conf]


@dag(
    description="d",
    doc_md="# x",
    dag_display_name="Name",
    dagrun_timeout=timedelta(hours=1),
    params={"top": Param([1], type="array")},
    default_args={"params": {"deep": 2}},
    max_active_runs=1,
)
def core_ordinary_arguments(city="Oslo", sizes={"a": [1]}, text="{{ ds }}", nothing=None):
    with TaskGroup("g", tooltip="t", default_args={"params": {"group": 3}}):
        read(city)
        read.override(params={"group": 4, "top": "replaced"})([sizes, text, nothing])
    read.override(task_id="mapped").partial(value=city).expand_kwargs([{}])
    BashOperator(task_id="shell", bash_command="echo $CITY {{ params.city }}", env={"CITY": city})
    PythonOperator(task_id="python", python_callable=lambda a: a, op_args=[sizes])
    read.override(task_id="over").expand(value=[city, "x"])


core_ordinary_arguments()
