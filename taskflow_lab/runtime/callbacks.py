"""Functions that are called when a task or a run changes state. An error in one changes nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from taskflow_lab.authoring.context import Context, get_current_context
from taskflow_lab.authoring.operator_settings import as_list
from taskflow_lab.runtime.outcome import Outcome
from taskflow_lab.states import TaskInstanceState as State
from taskflow_lab.trace.errors import report
from taskflow_lab.trace.events import CallbackCalled, Instance
from taskflow_lab.trace.spans import function_span
from taskflow_lab.trace.values import name_of

if TYPE_CHECKING:
    from taskflow_lab.runtime.task_instance import TaskInstance

_CALLBACK_FOR: dict[State | None, str] = {
    State.SUCCESS: "on_success_callback",
    State.FAILED: "on_failure_callback",
    State.SKIPPED: "on_skipped_callback",
    State.UP_FOR_RETRY: "on_retry_callback",
}


def after_try(ti: TaskInstance, outcome: Outcome) -> None:
    if (kind := _CALLBACK_FOR.get(ti.state)) and getattr(ti.task, kind):
        outcome.attempt(lambda _: fire(ti.task, kind, outcome.context, ti.instance))


def fire(owner: object, kind: str, context: Context, instance: Instance) -> None:
    for callback in as_list(getattr(owner, kind)):
        error = None
        try:
            callback(context)
        except (Exception, SystemExit) as raised:
            error = report(raised).headline
        event = CallbackCalled(*instance, kind, name_of(callback), error, span=function_span(callback))
        context["dag_run"].trace.add(event)


def at_task_end(action: Any) -> None:
    """From a task's body: call `action()` when this try ends well, and never if it fails or is cut off.

    Under the simulated scheduler a body runs as its task starts, so this is how it acts at the far end.
    """
    get_current_context()["ti"]._at_end.append(action)
