"""sys.exit, timeouts, hooks, run_if and every kind of callback."""

import sys
import time
from datetime import timedelta

from airflow.sdk import (
    DAG,
    BaseOperator,
    task,
)
from airflow.sdk.exceptions import AirflowSkipException


def note(name):
    return lambda context, *rest: context["ti"].xcom_push(name, context["ti"].try_number)


ALL = {f"on_{kind}_callback": [note(kind)] for kind in ("execute", "success", "failure", "retry", "skipped")}


@task(**ALL)
def end(how):
    if how.startswith("exit"):
        sys.exit(int(how[-1]))
    if how == "slow":
        time.sleep(3)
    if how == "skip":
        raise AirflowSkipException
    if how == "fail":
        raise KeyError
    return how


@task.skip_if(lambda context: True)
@task
def never():
    return 1


with DAG("flow_odd_endings"):
    for how in "exit0", "exit1", "skip", "fail", "{{ nope }}":
        end(how)
    end.override(task_id="slow", execution_timeout=timedelta(seconds=0.3), retries=1, retry_delay=0)("slow")
    end.override(task_id="hooks", pre_execute=note("pre"), post_execute=note("post"))("ok")
    end.override(task_id="bad_hook", post_execute=lambda context, result: 1 / 0)("ok")
    never()
    BaseOperator(task_id="no_execute")
