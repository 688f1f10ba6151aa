"""Stand-ins for values that will exist only at run time, and how to find them inside arguments."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from taskflow_lab.authoring.context import Context, TaskContext, record
from taskflow_lab.exceptions import LimitError
from taskflow_lab.limits import MAX_NESTING
from taskflow_lab.trace.events import Event, ReferenceUsed
from taskflow_lab.trace.spans import is_learners, span_at
from taskflow_lab.trace.values import brief

if TYPE_CHECKING:
    from taskflow_lab.authoring.node import AbstractOperator

NOTSET: Any = type("NotSet", (), {"__repr__": lambda self: "NOTSET"})()
"""No value at all, where None is a value like any other."""


class Reference:
    """Behaves as any object does: always true, equal to no value. It only notes being asked."""

    kind: Literal["result", "param", "mapped argument"]

    @property
    def _name(self) -> str:
        raise NotImplementedError

    def resolve(self, context: Context) -> Any:
        raise NotImplementedError

    def iter_references(self) -> Iterator[tuple[AbstractOperator, str]]:
        """The tasks whose XComs this stands for, each with its key."""
        return iter(())

    def __bool__(self) -> bool:
        self._note("tested")
        return True

    def __eq__(self, other: object) -> bool:
        self._note("compared", other)
        return self._same_as(other)

    def __hash__(self) -> int:
        return id(self)

    def __str__(self) -> str:
        self._note("formatted")
        return self._as_text()

    def _same_as(self, other: object) -> bool:
        return self is other

    def _as_text(self) -> str:
        return repr(self)

    def _record(self, event: Event) -> None:
        record(event)

    def _note(self, how: Any, detail: Any = NOTSET) -> None:
        asker = sys._getframe(2)
        # An operator's `self.x = x or []` tests its argument for good reason.
        if not is_learners(asker.f_code.co_filename) or (how, asker.f_code.co_name) == ("tested", "__init__"):
            return
        text = (
            "" if detail is NOTSET else detail if how == "indexed" and type(detail) is str else brief(detail)
        )
        event = ReferenceUsed(self._name, self.kind, how, text, span=span_at(asker.f_code, asker.f_lasti))
        running = TaskContext.get_current()
        (running["dag_run"].trace.add if running else self._record)(event)


class LiteralValue:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        return f"literal({self.value!r})"


def literal(value: Any) -> LiteralValue:
    """Pass `value` to a task as it is, without rendering it as a template."""
    return LiteralValue(value)


def producers_in(value: Any) -> Iterator[tuple[AbstractOperator, str]]:
    """The task and key of every XComArg in `value`, also inside lists, tuples, sets and dicts."""
    stack: list[tuple[Any, int]] = [] if type(value) in _PLAIN else [(value, 0)]
    while stack:
        item, depth = stack.pop()
        if isinstance(item, Reference):
            yield from item.iter_references()
        elif isinstance(item, list | tuple | set | dict):
            check_nesting(depth + 1, "A task's argument")
            members = list(item.values() if isinstance(item, dict) else item)
            stack += ((member, depth + 1) for member in reversed(members) if type(member) not in _PLAIN)


_PLAIN = frozenset({str, int, float, bool, type(None)})


def check_nesting(depth: int, what: str) -> None:
    if depth > MAX_NESTING:
        raise LimitError(
            f"{what} is nested deeper than the limit of {MAX_NESTING} levels, or contains itself."
        )
