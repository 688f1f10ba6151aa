"""A failed or skipped setup stops tolerant tasks further on, and short circuits spare teardowns."""

from airflow.providers.standard.operators.python import (
    BranchPythonOperator,
    ShortCircuitOperator,
)
from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowSkipException


@task
def end(how):
    if how != "ok":
        raise AirflowSkipException if how == "skip" else ValueError


for how in "ok", "skip", "fail":
    with DAG(how):
        up = end.override(task_id="up")(how)
        (
            up
            >> end("ok")
            >> end.override(task_id="tolerant", trigger_rule="all_done")("ok")
            >> end.override(task_id="down")("ok").as_teardown(setups=up)
        )
with DAG("circuit"):
    up = end.override(task_id="up")("ok")
    (
        up
        >> ShortCircuitOperator(task_id="gate", python_callable=lambda: False)
        >> end("ok")
        >> end.override(task_id="down")("ok").as_teardown(setups=up)
    )
with DAG("branch"):
    up = end.override(task_id="up")("ok")
    (
        up
        >> BranchPythonOperator(task_id="pick", python_callable=lambda: None)
        >> [end("ok"), end.override(task_id="down")("ok").as_teardown(setups=up)]
    )
