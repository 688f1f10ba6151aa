"""What becomes of a try that raised: skipped, failed, or tried again after a delay."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

from taskflow_lab.exceptions import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    LimitError,
    NotModelledError,
)
from taskflow_lab.runtime.outcome import Outcome
from taskflow_lab.states import TaskInstanceState as State
from taskflow_lab.trace.errors import report
from taskflow_lab.trace.events import Cause, TaskRaised

if TYPE_CHECKING:
    from taskflow_lab.runtime.task_instance import TaskInstance

_NEVER_RETRIED = (AirflowFailException, AirflowSensorTimeout, NotModelledError, LimitError)
_LONGEST_BACKOFF = timedelta(days=1)
_MOST_DOUBLINGS = 30


def settle(ti: TaskInstance, outcome: Outcome) -> None:
    error = outcome.error
    assert error is not None
    if isinstance(error, AirflowRescheduleException):
        ti.not_before = error.reschedule_date
        ti.set_state(State.UP_FOR_RESCHEDULE)
        return
    raised = report(error)
    ti.error = outcome.context["exception"] = error
    ti.record(
        TaskRaised, raised.error_type, raised.message, raised.traceback, outcome.stage, span=raised.span
    )
    state = state_after(error, ti)
    ti.pokes = 0
    ti.not_before = ti.dag_run.clock.now + delay(ti) if state is State.UP_FOR_RETRY else None
    kind = "supplied" if outcome.is_from("supplied") else "raised"
    ti.set_state(state, Cause(kind, raised.headline), raised.span)


def state_after(error: BaseException, ti: TaskInstance) -> State:
    if isinstance(error, AirflowSkipException):
        return State.SKIPPED
    if isinstance(error, _NEVER_RETRIED) or ti.try_number > ti.task.retries:
        return State.FAILED
    return State.UP_FOR_RETRY


def delay(ti: TaskInstance) -> timedelta:
    """With backoff Airflow also adds jitter, of up to as much again. The lab adds none."""
    task = ti.task
    factor = float(task.retry_exponential_backoff or 1)
    if factor == 1:
        return task.retry_delay
    seconds = task.retry_delay.total_seconds() * factor ** min(ti.try_number - 1, _MOST_DOUBLINGS)
    longest = min(task.max_retry_delay or _LONGEST_BACKOFF, _LONGEST_BACKOFF)
    return timedelta(seconds=min(max(seconds, 1), longest.total_seconds()))
