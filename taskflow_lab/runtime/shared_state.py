"""Noticing tasks that talk through a variable. That works here, in one process, but not on real workers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from taskflow_lab.authoring.snapshots import Snapshot
from taskflow_lab.authoring.task_code import Outside, entry_points, reach
from taskflow_lab.trace.events import SharedStateChanged
from taskflow_lab.trace.spans import function_span

if TYPE_CHECKING:
    from taskflow_lab.authoring.node import AbstractOperator
    from taskflow_lab.runtime.task_instance import TaskInstance

_MOST_READERS = 20


class SharedState:
    def __init__(self) -> None:
        self._users: dict[tuple[str, int], list[str]] | None = None

    @contextmanager
    def watching(self, ti: TaskInstance) -> Iterator[None]:
        watched = [(variable, Snapshot(variable.read(), variable)) for variable in _variables_of(ti.task)]
        try:
            yield
        finally:
            for variable, snapshot in watched:
                if snapshot.change():
                    users = self._users_of(variable, ti)[: _MOST_READERS + 1]
                    readers = tuple(task_id for task_id in users if task_id != ti.task_id)
                    facts = variable.name, snapshot.before, snapshot.after, readers
                    ti.record(SharedStateChanged, *facts, span=function_span(variable.user))

    def _users_of(self, variable: Outside, ti: TaskInstance) -> list[str]:
        if self._users is None:
            self._users = {}
            for task in ti.dag_run.dag.tasks:
                for used in _variables_of(task):
                    self._users.setdefault(used.identity, []).append(task.task_id)
        return self._users.get(variable.identity, [])


def _variables_of(task: AbstractOperator) -> list[Outside]:
    return list({variable.identity: variable for variable in reach(entry_points(task))[1]}.values())
