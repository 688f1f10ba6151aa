"""The instances that wait for the clock: a retry for its delay, a rescheduled sensor for its next poke."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from taskflow_lab.runtime.clock import VirtualClock
from taskflow_lab.states import TaskInstanceState as State
from taskflow_lab.trace.events import Cause, ClockAdvanced

if TYPE_CHECKING:
    from taskflow_lab.runtime.task_instance import TaskInstance

_STILL_WAITING = (State.UP_FOR_RETRY, State.UP_FOR_RESCHEDULE)


class Waiting:
    def __init__(self, clock: VirtualClock) -> None:
        self._clock = clock
        self._heap: list[tuple[datetime, int, TaskInstance]] = []
        self._arrival = itertools.count()

    def add(self, ti: TaskInstance, until: datetime) -> None:
        heapq.heappush(self._heap, (until, next(self._arrival), ti))

    def next_wake(self) -> datetime | None:
        while self._heap and self._heap[0][2].state not in _STILL_WAITING:  # skipped or removed meanwhile
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def jump_to_next_wake(self) -> None:
        wake, _, ti = self._heap[0]
        ti.record(ClockAdvanced, (wake - self._clock.now).total_seconds())
        self._clock.now = wake

    def wake_those_due(self) -> Iterator[TaskInstance]:
        while (wake := self.next_wake()) and wake <= self._clock.now:
            _, _, ti = heapq.heappop(self._heap)
            ti.set_state(State.SCHEDULED, Cause("waited"))
            yield ti
