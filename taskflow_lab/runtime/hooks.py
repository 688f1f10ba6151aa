"""What surrounds a task's `execute`: the hooks before and after it, and its time limit."""

from __future__ import annotations

from typing import Any

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.operator import BaseOperator
from taskflow_lab.exceptions import AirflowTaskTimeout
from taskflow_lab.runtime import callbacks
from taskflow_lab.runtime.timeouts import time_limit


def execute_with_hooks(task: BaseOperator, context: Context) -> Any:
    if task._pre_execute_hook:
        task._pre_execute_hook(context)
    task.pre_execute(context)
    callbacks.fire(task, "on_execute_callback", context, context["ti"].instance)
    try:
        if task.execution_timeout is None:
            result = task.execute(context)
        else:
            with time_limit(task.execution_timeout):
                result = task.execute(context)
    except (AirflowTaskTimeout, KeyboardInterrupt):
        task.on_kill()
        raise
    if task._post_execute_hook:
        task._post_execute_hook(context, result)
    task.post_execute(context)
    return result
