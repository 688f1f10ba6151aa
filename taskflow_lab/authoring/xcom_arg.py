"""XComArg: what calling a task gives you. It is not the result, but says where the result will be."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, cast

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.dependencies import DependencyMixin
from taskflow_lab.authoring.mapping.methods import Transformable
from taskflow_lab.authoring.references import NOTSET, Reference
from taskflow_lab.authoring.teardown import SetupTeardownMixin
from taskflow_lab.exceptions import XComNotFound
from taskflow_lab.trace.events import Event

if TYPE_CHECKING:
    from taskflow_lab.authoring.node import AbstractOperator

RETURN_KEY = "return_value"


class XComArg(Reference, Transformable, SetupTeardownMixin, DependencyMixin):
    """A reference to the XCom of a task. Pass it to another task and the two are wired together."""

    kind = "result"

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        return cast(Self, super().__new__(PlainXComArg if cls is XComArg else cls))

    @property
    def roots(self) -> Sequence[AbstractOperator]:
        return [operator for operator, _ in self.iter_references()]

    leaves = roots

    def _set_relatives(self, others: Sequence[Any], upstream: bool) -> None:
        for operator in self.roots:
            operator._set_relatives(others, upstream)

    @property
    def _name(self) -> str:
        return self.roots[0].task_id

    def _record(self, event: Event) -> None:
        self.roots[0]._record(event)


class PlainXComArg(XComArg):
    def __init__(self, operator: AbstractOperator, key: str = RETURN_KEY) -> None:
        self.operator = operator
        self.key = key

    def iter_references(self) -> Iterator[tuple[AbstractOperator, str]]:
        yield self.operator, self.key

    def resolve(self, context: Context) -> Any:
        """At run time, swap the reference for the value."""
        value = context["ti"].pull_argument(self.operator, self.key)
        if value is not NOTSET:
            return value
        if self.key == RETURN_KEY or self.operator.multiple_outputs:
            return None
        raise XComNotFound(f"Task {self.operator.task_id!r} pushed no XCom with the key {self.key!r}.")

    def __getitem__(self, key: str) -> PlainXComArg:
        """Names another XCom of the same task. It does not look inside the returned value."""
        self._note("indexed", key)
        if not isinstance(key, str):
            raise ValueError(
                f"[...] on an XComArg names an XCom key, so it takes a str, not {type(key).__name__}."
            )
        return PlainXComArg(self.operator, key)

    def __iter__(self) -> NoReturn:
        self._note("iterated")
        raise TypeError("'XComArg' object is not iterable")

    __hash__ = None  # type: ignore[assignment]

    def _same_as(self, other: object) -> bool:
        return isinstance(other, PlainXComArg) and other.operator is self.operator and other.key == self.key

    def _as_text(self) -> str:
        """In an f-string it becomes a template that pulls the value, and no edge is made."""
        where = f"task_ids='{self.operator.task_id}', dag_id='{self.operator.dag_id}', key='{self.key}'"
        return "{{ task_instance.xcom_pull(" + where + ") }}"

    def _brief(self) -> str:
        return f"XComArg({self.operator.task_id}{'' if self.key == RETURN_KEY else f', {self.key!r}'})"

    def __repr__(self) -> str:
        return f"XComArg({self.operator!r}{'' if self.key == RETURN_KEY else f', {self.key!r}'})"
