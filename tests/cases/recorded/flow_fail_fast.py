"""With fail_fast, a failure skips whatever has not begun."""

from airflow.sdk import DAG, task


@task
def step(ok):
    assert ok


with DAG("flow_fail_fast", fail_fast=True):
    step(False) >> step(True) >> step(True)
