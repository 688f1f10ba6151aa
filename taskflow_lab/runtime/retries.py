"""What becomes of a try that raised: skipped, failed, or tried again after a delay."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

from taskflow_lab.exceptions import (
    AirflowFailException,
    AirflowSensorTimeout,
    AirflowSkipException,
    LimitError,
    NotModelledError,
)
from taskflow_lab.states import TaskInstanceState as State

if TYPE_CHECKING:
    from taskflow_lab.runtime.task_instance import TaskInstance

_NEVER_RETRIED = (AirflowFailException, AirflowSensorTimeout, NotModelledError, LimitError)
_LONGEST_BACKOFF = timedelta(days=1)
_MOST_DOUBLINGS = 30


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
