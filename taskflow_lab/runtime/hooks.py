"""What surrounds a task's `execute`: the hooks before and after it, and its time limit."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.operator import BaseOperator
from taskflow_lab.exceptions import AirflowTaskTimeout
from taskflow_lab.runtime import callbacks
from taskflow_lab.runtime.timeouts import time_limit
from taskflow_lab.trace.events import FunctionCalled
from taskflow_lab.trace.values import briefs


def execute_with_hooks(task: BaseOperator, context: Context) -> Any:
    ti = context["ti"]
    if task._pre_execute_hook:
        task._pre_execute_hook(context)
    task.pre_execute(context)
    callbacks.fire(task, "on_execute_callback", context, ti.instance)
    if task.python_callable is None:  # an operator that has a function records calling that instead
        arguments = briefs(dict(task.iter_arguments()))
        ti.record(FunctionCalled, f"{task.task_type}.execute", arguments, span=ti._definition())
    try:
        limit = nullcontext() if task.execution_timeout is None else time_limit(task.execution_timeout)
        with limit, ti.dag_run._shared_state.watching(ti):
            result = task.execute(context)
    except (AirflowTaskTimeout, KeyboardInterrupt):
        task.on_kill()
        raise
    if task._post_execute_hook:
        task._post_execute_hook(context, result)
    task.post_execute(context)
    if task.map_index_template:  # the lab shows no such label, but a broken template fails the task
        task.render_template(task.map_index_template, context)
    return result
