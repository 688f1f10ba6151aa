"""`>>` and `<<`, for everything that can stand beside them: tasks, XComArgs, groups and labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from taskflow_lab.authoring.context import ContextStack

if TYPE_CHECKING:
    from taskflow_lab.authoring.node import AbstractOperator

Other = TypeVar("Other")


class wired_by:
    """Says how the edges made inside this block were asked for, so that the trace can tell."""

    stack: ContextStack[wired_by] = ContextStack()

    def __init__(self, via: str, argument: str | None = None, label: str | None = None) -> None:
        self.via, self.argument, self.label = via, argument, label

    def __enter__(self) -> None:
        # `chain` calls `set_downstream`, but the learner wrote `chain`: the outermost name stands.
        if outer := self.stack.get_current():
            self.via, self.argument, self.label = outer.via, outer.argument, self.label or outer.label
        self.stack.push(self)

    def __exit__(self, *error: object) -> None:
        self.stack.pop()


class DependencyMixin:
    @property
    def roots(self) -> Sequence[AbstractOperator]:
        """The tasks that an incoming edge attaches to."""
        raise NotImplementedError

    @property
    def leaves(self) -> Sequence[AbstractOperator]:
        """The tasks that an outgoing edge starts from."""
        raise NotImplementedError

    def _set_relatives(self, others: Sequence[Any], upstream: bool) -> None:
        raise NotImplementedError

    def update_relative(self, other: DependencyMixin, upstream: bool = True) -> None:
        """Hear of an edge from its far end. Only groups and labels have anything to remember."""

    def set_upstream(self, other: Any, edge_modifier: Any = None) -> None:
        with wired_by("set_upstream", label=edge_modifier and edge_modifier.label):
            self._set_relatives(as_sequence(other), upstream=True)

    def set_downstream(self, other: Any, edge_modifier: Any = None) -> None:
        with wired_by("set_downstream", label=edge_modifier and edge_modifier.label):
            self._set_relatives(as_sequence(other), upstream=False)

    def __rshift__(self, other: Other) -> Other:
        with wired_by(">>"):
            self.set_downstream(other)
        return other

    def __lshift__(self, other: Other) -> Other:
        with wired_by("<<"):
            self.set_upstream(other)
        return other

    def __rrshift__(self, other: Any) -> Self:
        """`[a, b] >> self`. A list has no `>>`, so Python asks the right-hand side."""
        with wired_by(">>"):
            self.set_upstream(other)
        return self

    def __rlshift__(self, other: Any) -> Self:
        with wired_by("<<"):
            self.set_downstream(other)
        return self


def as_sequence(one_or_many: Any) -> Sequence[Any]:
    return one_or_many if isinstance(one_or_many, Sequence) else [one_or_many]
