"""`execution_timeout`. This one limit is in real time, because a task's own code takes real time."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NoReturn

from taskflow_lab.exceptions import AirflowTaskTimeout


def time_out(limit: timedelta) -> NoReturn:
    raise AirflowTaskTimeout(f"The try took longer than its execution_timeout of {limit}.")


@contextmanager
def time_limit(limit: timedelta) -> Iterator[None]:
    """Where there is no alarm signal to cut the task short, it runs to its end and fails then."""
    seconds, began = limit.total_seconds(), time.monotonic()
    if seconds <= 0:
        time_out(limit)
    if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        previous = signal.signal(signal.SIGALRM, lambda *_: time_out(limit))
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
    else:
        yield
        if time.monotonic() - began > seconds:
            time_out(limit)
