"""Matching a task's arguments, and the context, to the parameters of its function."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, Signature
from types import FunctionType, SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

CONTEXT_KEYS = frozenset(
    {
        *("conn", "dag", "dag_run", "macros", "params", "run_id", "task", "task_instance", "ti", "var"),
        *("logical_date", "data_interval_start", "data_interval_end"),
        *("ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz"),
        *("prev_data_interval_start_success", "prev_data_interval_end_success"),
        *("prev_start_date_success", "prev_end_date_success"),
        *("inlets", "outlets", "inlet_events", "outlet_events", "triggering_asset_events"),
        *("exception", "reason", "expanded_ti_count", "map_index_template", "task_instance_key_str"),
        *("task_reschedule_count", "templates_dict", "test_mode", "try_number"),
    }
)
"""A parameter with one of these names is filled in from the context, so the caller may leave it out."""

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


class Parameters:
    """What the engine needs to know of a function's signature."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.signature = inspect.signature(function)
        self.by_name = dict(self.signature.parameters)
        kinds = {each.kind: name for name, each in self.by_name.items()}
        self.positional = [name for name, each in self.by_name.items() if each.kind in _POSITIONAL]
        self.star = kinds.get(Parameter.VAR_POSITIONAL)
        self.double_star = kinds.get(Parameter.VAR_KEYWORD)
        defaults = {
            name: each.default for name, each in self.by_name.items() if each.default is not each.empty
        }
        optional = {*defaults, self.star, self.double_star}
        self.required = [name for name in self.by_name if name not in optional and name not in CONTEXT_KEYS]
        self.bad_defaults = [name for name in defaults if name in CONTEXT_KEYS and defaults[name] is not None]


_known: WeakKeyDictionary[Callable[..., Any], Parameters] = WeakKeyDictionary()


def parameters_of(function: Callable[..., Any]) -> Parameters:
    """Read once for each function, since one function often makes thousands of tasks."""
    if type(function) is not FunctionType:
        return Parameters(function)
    return _known.get(function) or _known.setdefault(function, Parameters(function))


def signature_of(function: Callable[..., Any]) -> Signature:
    return parameters_of(function).signature


def positional_names(function: Callable[..., Any], count: int) -> list[str]:
    """What the function calls its first `count` positional arguments."""
    if not count:
        return []
    try:
        parameters = parameters_of(function)
    except (TypeError, ValueError):  # some built-in functions have no signature
        return [f"args[{index}]" for index in range(count)]
    names = parameters.positional
    if count <= len(names):
        return names[:count]
    return names + [f"{parameters.star or 'args'}[{index}]" for index in range(count - len(names))]


def name_arguments(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    return dict(zip(positional_names(function, len(args)), args, strict=True)) | dict(kwargs)


def check_call(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """Raise now, while describing, if the function could never be called like this."""
    parameters = parameters_of(function)
    for name in parameters.bad_defaults:
        raise ValueError(f"{name!r} is filled in from the context, so its default can only be None.")
    if kwargs or len(args) > len(parameters.positional):
        parameters.signature.bind_partial(*args, **kwargs)
    for name in parameters.required:
        if name not in kwargs and name not in parameters.positional[: len(args)]:
            raise TypeError(f"missing a required argument: {name!r}")


def keywords_for(
    function: Callable[..., Any], args: Sequence[Any], context: Mapping[str, Any]
) -> dict[str, Any]:
    """The entries of the context that the function asks for by name, or all of them for `**kwargs`."""
    parameters = parameters_of(function)
    for name in parameters.positional[: len(args)]:
        if name in context:
            raise ValueError(f"{name!r} is also a key of the context, so it cannot be passed by position.")
    if parameters.double_star:
        return dict(context)
    return {name: context[name] for name in parameters.by_name if name in context}


def returns_a_dict(function: Callable[..., Any]) -> bool:
    """Whether the return annotation is dict-like, which switches `multiple_outputs` on."""
    annotations = getattr(function, "__annotations__", {})
    if "return" not in annotations:
        return False
    # Only the return annotation is evaluated: those of the parameters may name things that don't exist.
    holder = SimpleNamespace(__annotations__={"return": annotations["return"]})
    try:
        hint = typing.get_type_hints(holder, getattr(inspect.unwrap(function), "__globals__", {}))["return"]
    except (NameError, TypeError):
        return False
    kind = typing.get_origin(hint) or hint
    return isinstance(kind, type) and issubclass(kind, Mapping)
