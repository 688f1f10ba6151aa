"""An expanded `@task_group`: every task inside gets one instance for each item."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.dependencies import wired_by
from taskflow_lab.authoring.mapping.expand_input import ExpandInput
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.authoring.references import Reference
from taskflow_lab.authoring.task_group import TaskGroup
from taskflow_lab.authoring.xcom_arg import RETURN_KEY
from taskflow_lab.exceptions import NotModelledError
from taskflow_lab.states import TriggerRule


class MappedTaskGroup(TaskGroup):
    expand_input: ExpandInput

    def __init__(self, expand_input: ExpandInput, **settings: Any) -> None:
        self.expand_input = expand_input
        super().__init__(**settings)
        if self.parent_group and self.parent_group.mapped_group:
            raise NotModelledError("An expanded group inside another expanded group")

    def __exit__(self, error_type: object, *error: object) -> None:
        super().__exit__(error_type, *error)
        if error_type is not None:
            return
        if any(
            getattr(child, "trigger_rule", None) == TriggerRule.ALWAYS for child in self.children.values()
        ):
            raise ValueError(
                "A task in an expanded group must wait for its item, so its rule cannot be always."
            )
        with wired_by("expand"):
            for producer in self.expand_input.producers:
                self.set_upstream(producer)


class MappedArgument(Reference):
    """What the group's function receives: a reference to "this instance's item"."""

    kind = "mapped argument"

    def __init__(self, expand_input: ExpandInput, name: str) -> None:
        if any(isinstance(value, MappedArgument) for value in expand_input.named().values()):
            raise ValueError("Airflow cannot expand a group over the item of another expanded group.")
        self._input, self._argument = expand_input, name

    @property
    def _name(self) -> str:
        return self._argument

    def iter_references(self) -> Iterator[tuple[AbstractOperator, str]]:
        return ((producer, RETURN_KEY) for producer in self._input.producers)

    def resolve(self, context: Context) -> Any:
        return self._input.resolve(context)[0][self._argument]

    def __repr__(self) -> str:
        return f"<MappedArgument {self._argument}>"
