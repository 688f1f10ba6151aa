"""MappedOperator: one node that holds a recipe. Each instance builds its own operator when it runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from taskflow_lab.authoring import snapshots
from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.defaults import fill_in_home
from taskflow_lab.authoring.mapping.expand_input import (
    DictOfLists,
    ExpandInput,
    ListOfDicts,
    check_expandable,
    refuse_repeats,
)
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.authoring.operator import COMMON_ARGUMENTS, BaseOperator
from taskflow_lab.authoring.templating import Renderer
from taskflow_lab.trace.events import ArgumentResolved
from taskflow_lab.trace.spans import caller_span
from taskflow_lab.trace.values import brief

_SAME_FOR_ALL_INSTANCES = (
    "retries",
    "retry_delay",
    "trigger_rule",
    "owner",
    "queue",
    "pool_slots",
    "priority_weight",
)


class OperatorPartial:
    """What `SomeOperator.partial(...)` gives. It is not a task until it is expanded."""

    def __init__(self, operator_class: type[BaseOperator], kwargs: dict[str, Any]) -> None:
        if "task_id" not in kwargs:
            raise TypeError(f"{operator_class.__name__}.partial() needs the keyword argument 'task_id'.")
        self.operator_class, self.kwargs = operator_class, kwargs
        self._check_names("partial", kwargs)
        fill_in_home(self.kwargs)

    def _check_names(self, method: str, kwargs: Mapping[str, Any]) -> None:
        inits = [vars(each).get("__init__") for each in self.operator_class.__mro__]
        known = COMMON_ARGUMENTS.union(*(getattr(init, "argument_names", ()) for init in inits))
        for name in kwargs:
            if name not in known and not self.operator_class.is_placeholder:
                raise TypeError(f"{self.operator_class.__name__}.{method}() does not take {name!r}.")

    def expand(self, **kwargs: Any) -> MappedOperator:
        self._check_names("expand", kwargs)
        for name, value in kwargs.items():
            check_expandable(name, value)
            if name in _SAME_FOR_ALL_INSTANCES:
                raise TypeError(f"All instances of a task share its {name}, so it cannot be expanded over.")
        refuse_repeats(self.kwargs, kwargs)
        return MappedOperator(self.operator_class, self.kwargs, DictOfLists(kwargs), strict=False)

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> MappedOperator:
        return MappedOperator(self.operator_class, self.kwargs, ListOfDicts(kwargs), strict)


class MappedOperator(AbstractOperator):
    is_mapped = True
    expand_input: ExpandInput

    def __init__(
        self,
        operator_class: type[BaseOperator],
        kwargs: dict[str, Any],
        expand_input: ExpandInput,
        strict: bool,
    ) -> None:
        self.operator_class, self.expand_input, self._strict = operator_class, expand_input, strict
        self.is_placeholder = operator_class.is_placeholder
        self.python_callable = kwargs.get("python_callable")
        self._span, self._kwargs = caller_span(), dict(kwargs)
        rest = dict(kwargs)
        task_id, dag, group, defaults = map(rest.pop, ("task_id", "dag", "task_group", "default_args"))
        self.partial_kwargs = self._take_settings(task_id, dag, group, rest, defaults)
        if self.mapped_group:
            raise NotImplementedError("Airflow cannot expand a task inside a group that is itself expanded.")
        self._announce(
            dag, operator_class, self.python_callable, self._fixed_arguments() | expand_input.named()
        )
        for name, value in self.iter_arguments():
            self._wire_argument(name, value)
        snapshots.take(self)

    @property
    def task_type(self) -> str:
        return self.operator_class.__name__

    def _fixed_arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self.partial_kwargs.items() if name != "python_callable"}

    def _is_templated(self, name: str) -> bool:
        return self.is_placeholder or name in self.operator_class.template_fields

    def iter_arguments(self) -> Iterator[tuple[str, Any]]:
        yield from self.expand_input.named().items()
        yield from (pair for pair in self._fixed_arguments().items() if self._is_templated(pair[0]))

    def _with_mapped(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        if self._strict:
            refuse_repeats(self._kwargs, chosen)
        return self._kwargs | dict(chosen)

    def prepare_for_execution(self, context: Context) -> BaseOperator:
        chosen, finished = self.expand_input.resolve(context)
        written = self.expand_input.named()
        for name, value in chosen.items():
            before = brief(written.get(name, self.expand_input.value))
            context["ti"].record(ArgumentResolved, name, before, brief(value), "map")
        task = object.__new__(self.operator_class)
        task._for_one_try = True
        self.operator_class.__init__(task, **self._with_mapped(chosen))
        for name in "_dag", "_span", "upstream_task_ids", "downstream_task_ids", "is_setup", "is_teardown":
            setattr(task, name, getattr(self, name))
        context["task"] = context["ti"].task = task
        if "params" in chosen:
            context["params"] = context["dag_run"].params_for(task)
        task._render_with(Renderer(task, context, finished=[id(chosen[name]) for name in finished]))
        return task

    def __repr__(self) -> str:
        return f"<Mapped({self.task_type}): {self.task_id}>"
