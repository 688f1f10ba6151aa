"""How `default_args` and the open DAG reach an operator's `__init__`, also that of a subclass."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from taskflow_lab.authoring.context import home_for
from taskflow_lab.trace.spans import caller_span

if TYPE_CHECKING:
    from taskflow_lab.authoring.operator import BaseOperator


def fill_in_home(kwargs: dict[str, Any]) -> None:
    """Set `dag`, `task_group` and `default_args`. The task's own beat its group's, which beat its DAG's."""
    dag, group = home_for(kwargs.get("dag"), kwargs.get("task_group"))
    own = kwargs.get("default_args") or {}
    if not isinstance(own, Mapping):
        raise TypeError(f"default_args must be a dict, not {type(own).__name__}.")
    kwargs["dag"], kwargs["task_group"] = dag, group
    kwargs["default_args"] = {**dag.default_args, **group.default_args, **own} if dag and group else dict(own)


def apply_defaults(init: Callable[..., None]) -> Callable[..., None]:
    """Wrap an `__init__`. The outermost one, that of the class being made, also finishes the task."""
    parameters = list(inspect.signature(init).parameters.values())[1:]
    named = {
        each.name: each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    required = [name for name, each in named.items() if each.default is each.empty]

    @functools.wraps(init)
    def wrapper(self: BaseOperator, *args: Any, **kwargs: Any) -> None:
        if args:
            raise TypeError(
                f'An operator takes keyword arguments only: {type(self).__name__}(task_id="...").'
            )
        outermost = "_given" not in vars(self)
        if outermost or "default_args" not in kwargs:
            fill_in_home(kwargs)
        if defaults := kwargs["default_args"]:
            kwargs = {name: defaults[name] for name in named if name in defaults} | kwargs
        for name in required:
            if name not in kwargs:
                raise TypeError(f"{type(self).__name__} needs the keyword argument {name!r}.")
        if outermost:
            vars(self).update(_given=kwargs, _span=caller_span())
        init(self, **kwargs)
        if outermost:
            self._finish_creation()

    wrapper.argument_names = frozenset(named)  # type: ignore[attr-defined]
    return wrapper
