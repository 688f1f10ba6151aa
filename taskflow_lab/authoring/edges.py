"""Ways to draw many edges at once, and to write on one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from taskflow_lab.authoring.dependencies import DependencyMixin, wired_by
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.authoring.task_group import TaskGroup


class EdgeModifier(DependencyMixin):
    """Stands in the middle of `a >> Label("text") >> b`, and joins its two sides once it has both."""

    def __init__(self, label: str | None = None) -> None:
        self.label = label
        self._upstream: list[Any] = []
        self._downstream: list[Any] = []

    @property
    def roots(self) -> Sequence[AbstractOperator]:
        return []

    leaves = roots

    def update_relative(self, other: DependencyMixin, upstream: bool = True) -> None:
        self._set_relatives([other], upstream)

    def _set_relatives(self, others: Sequence[Any], upstream: bool) -> None:
        for other in others:
            if not isinstance(other, DependencyMixin) or isinstance(other, EdgeModifier):
                raise TypeError(f"A label goes between tasks or groups, not beside {type(other).__name__}.")
        (self._upstream if upstream else self._downstream).extend(others)
        self._widen_to_groups()
        with wired_by("Label", label=self.label):
            for node in self._downstream if upstream else self._upstream:
                node._set_relatives(others, upstream)

    def _widen_to_groups(self) -> None:
        """Airflow attaches a label that crosses a group's border to the group, which moves the edge too."""
        groups = {
            id(_group_of(getattr(node, "operator", node))) for node in self._upstream + self._downstream
        }
        if self._upstream and self._downstream and len(groups) > 1:
            self._upstream = [_group_of(node) or node for node in self._upstream]
            self._downstream = [_group_of(node) or node for node in self._downstream]


def _group_of(node: Any) -> TaskGroup | None:
    group = getattr(node, "task_group", None)
    return group if group and not group.is_root else None


def Label(label: str) -> EdgeModifier:
    """Text for an edge: `a >> Label("on success") >> b`."""
    return EdgeModifier(label)


def chain(*tasks: Any) -> None:
    """Wire each item to the next. Two neighbouring lists are paired off, so they must be equally long."""
    with wired_by("chain"):
        for before, after in pairwise(tasks):
            if isinstance(before, DependencyMixin):
                before.set_downstream(after)
            elif isinstance(after, DependencyMixin):
                after.set_upstream(before)
            elif not (isinstance(before, Sequence) and isinstance(after, Sequence)):
                raise TypeError(f"chain cannot join {type(before).__name__} to {type(after).__name__}.")
            elif len(before) != len(after):
                raise ValueError(
                    f"chain pairs lists off, but these have {len(before)} and {len(after)} items."
                )
            else:
                for upstream, downstream in zip(before, after, strict=True):
                    upstream.set_downstream(downstream)


def chain_linear(*elements: Any) -> None:
    """Wire everything in each item to everything in the next."""
    if any(isinstance(element, EdgeModifier) for element in elements):
        raise ValueError("chain_linear takes no labels.")
    layers = [[element] if isinstance(element, DependencyMixin) else element for element in elements]
    if not any(layers[:-1]):
        raise ValueError("chain_linear made no edge. To pass a list of steps, write chain_linear(*steps).")
    with wired_by("chain_linear"):
        for before, after in pairwise(layers):
            cross_downstream(before, after)


def cross_downstream(from_tasks: Sequence[Any], to_tasks: Sequence[Any]) -> None:
    """Wire each of `from_tasks` to each of `to_tasks`."""
    with wired_by("cross_downstream"):
        for task in from_tasks:
            task.set_downstream(to_tasks)
