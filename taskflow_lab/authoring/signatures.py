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

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_signatures: WeakKeyDictionary[Callable[..., Any], Signature] = WeakKeyDictionary()


def signature_of(function: Callable[..., Any]) -> Signature:
    if not isinstance(function, FunctionType):
        return inspect.signature(function)
    if function not in _signatures:
        _signatures[function] = inspect.signature(function)
    return _signatures[function]


def takes_any_keyword(function: Callable[..., Any]) -> bool:
    return any(each.kind is Parameter.VAR_KEYWORD for each in signature_of(function).parameters.values())


def positional_names(function: Callable[..., Any], count: int) -> list[str]:
    """What the function calls its first `count` positional arguments."""
    try:
        parameters = list(signature_of(function).parameters.values()) if count else []
    except (TypeError, ValueError):  # some built-in functions have no signature
        parameters = []
    names = [each.name for each in parameters if each.kind in _POSITIONAL][:count]
    rest = next((each.name for each in parameters if each.kind is Parameter.VAR_POSITIONAL), "args")
    return names + [f"{rest}[{index}]" for index in range(count - len(names))]


def name_arguments(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    return {**dict(zip(positional_names(function, len(args)), args, strict=True)), **kwargs}


def check_call(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """Raise now, while describing, if the function could never be called like this."""
    signature = signature_of(function)
    for name, each in signature.parameters.items():
        if name in CONTEXT_KEYS and each.default is not None and each.default is not each.empty:
            raise ValueError(f"{name!r} is filled in from the context, so its default can only be None.")
    given = signature.bind_partial(*args, **kwargs).arguments
    for name, each in signature.parameters.items():
        optional = each.default is not each.empty or each.kind in _VARIADIC or name in CONTEXT_KEYS
        if not optional and name not in given:
            raise TypeError(f"missing a required argument: {name!r}")


def keywords_for(
    function: Callable[..., Any], args: Sequence[Any], context: Mapping[str, Any]
) -> dict[str, Any]:
    """The entries of the context that the function asks for by name, or all of them for `**kwargs`."""
    for name in positional_names(function, len(args)):
        if name in context:
            raise ValueError(f"{name!r} is also a key of the context, so it cannot be passed by position.")
    if takes_any_keyword(function):
        return dict(context)
    return {name: context[name] for name in signature_of(function).parameters if name in context}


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
