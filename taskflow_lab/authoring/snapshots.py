"""Noticing that something a task holds has changed since the task was made. This never affects a run."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Callable, Iterator
from itertools import islice
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakKeyDictionary

from taskflow_lab.authoring.dependencies import DependencyMixin
from taskflow_lab.authoring.references import NOTSET, Reference
from taskflow_lab.trace.events import ValueChanged
from taskflow_lab.trace.spans import is_learners
from taskflow_lab.trace.values import brief

if TYPE_CHECKING:
    from taskflow_lab.authoring.dag import DAG
    from taskflow_lab.authoring.node import AbstractOperator

_MOST_ENTRIES = 100
_PLAIN = frozenset({str, int, float, bool, bytes, type(None)})
_global_names: WeakKeyDictionary[CodeType, tuple[str, ...]] = WeakKeyDictionary()


class Snapshot:
    """What `read()` gives now, in enough detail to tell later how it changed."""

    def __init__(self, read: Callable[[], Any]) -> None:
        self.read = read
        self.value = read()
        self.entries, self.size = _outline(self.value)
        self.text = brief(self.value) if self.entries else None

    def change(self) -> Literal["rebound", "overwritten", "grew"] | None:
        now = self.read()
        if not _same(now, self.value):
            return "rebound"
        entries, size = _outline(now)
        if any(not _same(entries[path], old) for path, old in self.entries.items() if path in entries):
            return "overwritten"
        return None if size == self.size else "grew" if size > self.size else "overwritten"

    @property
    def before(self) -> str:
        return self.text or brief(self.value)


def _same(one: Any, other: Any) -> bool:
    return one is other or (type(one) is type(other) and type(one) in _PLAIN and one == other)


def _members(value: Any) -> tuple[int, Any] | None:
    """The size and (key, member) pairs of a container, or of an object of the learner's own class."""
    if isinstance(value, dict):
        return len(value), value.items()
    if isinstance(value, list | tuple):
        return len(value), enumerate(value)
    if isinstance(value, set):
        return len(value), ()
    if isinstance(value, type | ModuleType | FunctionType | Reference | DependencyMixin):
        return None
    is_engines = type(value).__module__.startswith(("taskflow_lab.", "logging"))
    return None if is_engines or not hasattr(value, "__dict__") else _members(vars(value))


def _outline(value: Any) -> tuple[dict[tuple[Any, ...], Any], int]:
    """The first entries inside `value` by path, and the total size of the containers met on the way."""
    entries: dict[tuple[Any, ...], Any] = {}
    size = 0
    queue: list[tuple[tuple[Any, ...], Any]] = [((), value)]
    for path, item in queue:
        if type(item) not in _PLAIN and (members := _members(item)):
            entries[path] = item
            size += members[0]
            for key, member in islice(members[1], max(0, _MOST_ENTRIES - len(queue))):
                entries[*path, key] = member
                queue.append(((*path, key), member))
    return entries, size


def variables_of(function: Any) -> Iterator[tuple[str, object, Callable[[], Any]]]:
    """Each outside variable that a function or its helpers use: its name, where it lives, how to read it."""
    functions = [inspect.unwrap(getattr(function, "func", function))] if function else []
    for each in functions:
        if not isinstance(each, FunctionType) or not is_learners(each.__code__.co_filename):
            continue
        for name, home, read in _variables_named_in(each):
            value = read()
            if isinstance(value, FunctionType) and value not in functions:
                functions.append(value)
            if not isinstance(value, ModuleType):
                yield name, home, read


def _variables_named_in(function: FunctionType) -> Iterator[tuple[str, object, Callable[[], Any]]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        yield name, cell, lambda cell=cell: _contents(cell)  # type: ignore[misc]
    namespace = function.__globals__
    for name in _globals_named_in(function.__code__):
        if name in namespace:
            yield name, namespace, lambda name=name: namespace.get(name, NOTSET)  # type: ignore[misc]


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # the enclosing function has not assigned it yet
        return NOTSET


def _globals_named_in(code: CodeType) -> tuple[str, ...]:
    if code not in _global_names:
        instructions = dis.get_instructions(code) if code.co_names else ()
        names = [each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "STORE_GLOBAL")]
        for inner in code.co_consts:
            names += _globals_named_in(inner) if isinstance(inner, CodeType) else ()
        _global_names[code] = tuple(dict.fromkeys(names))
    return _global_names[code]


def take(task: AbstractOperator) -> None:
    """Remember the task's arguments, and the variables that its function uses, as they are now."""
    held: list[tuple[str, Literal["argument", "variable"], Snapshot]] = [
        (name, "argument", Snapshot(lambda value=value: value))  # type: ignore[misc]
        for name, value in task.iter_mutable_arguments()
        if type(value) not in _PLAIN and not isinstance(value, Reference)
    ]
    held += [(name, "variable", Snapshot(read)) for name, _, read in variables_of(task.python_callable)]
    vars(task)["_snapshots"] = [each for each in held if each[2].value is not NOTSET]


def report_changes(dag: DAG, *, last_time: bool) -> None:
    """Add an event for each change. Once tasks run they change things too, so then it is the last time."""
    for task in dag.task_dict.values():
        unchanged = []
        for name, held_as, snapshot in vars(task).get("_snapshots", ()):
            if how := snapshot.change():
                after = brief(snapshot.read())
                dag.trace.add(
                    ValueChanged(task.task_id, name, held_as, how, snapshot.before, after, span=task._span)
                )
            elif not last_time:
                unchanged.append((name, held_as, snapshot))
        vars(task)["_snapshots"] = unchanged
