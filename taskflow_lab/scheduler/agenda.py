"""The virtual clock, and everything that is still to happen on it."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import NoReturn

from taskflow_lab.exceptions import AirflowRescheduleException
from taskflow_lab.runtime.clock import VirtualClock


class Turn(IntEnum):
    """The order of things that fall on the same instant. The scheduler looks once they are all done."""

    ACTION = 0
    WORKER = 1
    PARSE = 2


class PokeLater(AirflowRescheduleException):
    """A sensor waits and keeps its worker. The rest of the world must go on in the meantime."""


class Agenda(VirtualClock):
    def __init__(self, now: datetime) -> None:
        super().__init__(plain(now))
        self._entries: list[tuple[datetime, Turn, int, Callable[[], object]]] = []
        self._arrival = itertools.count()
        self._alarms: set[datetime] = set()

    def add(self, when: datetime, turn: Turn, action: Callable[[], object]) -> None:
        heapq.heappush(self._entries, (plain(when), turn, next(self._arrival), action))

    def wake_at(self, when: datetime) -> None:
        """Stop the clock there, so that the scheduler looks."""
        when = max(plain(when), self.now)
        if when not in self._alarms:
            self._alarms.add(when)
            self.add(when, Turn.PARSE, lambda: None)

    def take_alarm(self) -> bool:
        """Whether somebody asked to be woken now."""
        asked = self.now in self._alarms
        self._alarms.discard(self.now)
        return asked

    def do_next_instant(self, until: datetime) -> bool:
        """Move to the next entry and do all that falls on that instant. False if it is after `until`."""
        if not self._entries or self._entries[0][0] > until:
            return False
        self.now = self._entries[0][0]
        while self._entries and self._entries[0][0] == self.now:
            heapq.heappop(self._entries)[-1]()
        return True

    def sleep(self, seconds: float) -> NoReturn:
        raise PokeLater(self.now + timedelta(seconds=seconds))


def plain(moment: datetime) -> datetime:
    """A date in UTC as a plain datetime, whose arithmetic is many times faster than pendulum's."""
    return moment if type(moment) is datetime else datetime.combine(moment.date(), moment.time(), UTC)
