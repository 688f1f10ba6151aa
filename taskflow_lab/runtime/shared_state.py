"""Noticing tasks that talk through a variable. That works here, in one process, but not on real workers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from taskflow_lab.authoring.snapshots import Snapshot, variables_of
from taskflow_lab.trace.events import SharedStateChanged
from taskflow_lab.trace.spans import function_span
from taskflow_lab.trace.values import brief

if TYPE_CHECKING:
    from taskflow_lab.runtime.task_instance import TaskInstance

_MOST_READERS = 20


class SharedState:
    def __init__(self) -> None:
        self._users: dict[tuple[str, int], list[str]] | None = None

    @contextmanager
    def watching(self, ti: TaskInstance) -> Iterator[None]:
        function = ti.task.python_callable
        watched = {(name, id(home)): Snapshot(read) for name, home, read in variables_of(function)}
        try:
            yield
        finally:
            for variable, snapshot in watched.items():
                if snapshot.change():
                    users = self._users_of(variable, ti)[: _MOST_READERS + 1]
                    readers = tuple(task_id for task_id in users if task_id != ti.task_id)
                    facts = variable[0], snapshot.before, brief(snapshot.read()), readers
                    ti.record(SharedStateChanged, *facts, span=function_span(function))

    def _users_of(self, variable: tuple[str, int], ti: TaskInstance) -> list[str]:
        if self._users is None:
            self._users = {}
            for task in ti.dag_run.dag.tasks:
                for used in dict.fromkeys(
                    (name, id(home)) for name, home, _ in variables_of(task.python_callable)
                ):
                    self._users.setdefault(used, []).append(task.task_id)
        return self._users.get(variable, [])
