"""Tasks whose work is to call a Python function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.operator import BaseOperator
from taskflow_lab.authoring.signatures import keywords_for, name_arguments, positional_names, signature_of
from taskflow_lab.authoring.templating import Renderer
from taskflow_lab.exceptions import AirflowException
from taskflow_lab.trace.events import FunctionCalled
from taskflow_lab.trace.spans import function_span
from taskflow_lab.trace.values import briefs, name_of


class CallsPython(BaseOperator):
    """Holds a function with its arguments. PythonOperator, PythonSensor and `@task.bash` all do."""

    template_fields: tuple[str, ...] = ("templates_dict", "op_args", "op_kwargs")

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Any = None,
        op_kwargs: Any = None,
        templates_dict: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not callable(python_callable):
            raise AirflowException("python_callable must be a function. Give its name, without calling it.")
        self.python_callable = python_callable
        # The caller's own list and dict are kept, not copies of them.
        self.op_args = op_args or ()
        self.op_kwargs = op_kwargs or {}
        self.templates_dict = templates_dict

    def call_python(self, context: Context) -> Any:
        function = self.python_callable
        context.update(self.op_kwargs, templates_dict=self.templates_dict)
        keywords = keywords_for(function, self.op_args, context)
        if context["ti"].pokes == 0:
            named = signature_of(function).parameters
            asked_for = {name: keywords[name] for name in keywords if name in named or name in self.op_kwargs}
            shown = briefs(name_arguments(function, self.op_args, asked_for))
            context["ti"].record(FunctionCalled, name_of(function), shown, span=function_span(function))
        result = function(*self.op_args, **keywords)
        return _run_coroutine(result) if inspect.iscoroutine(result) else result

    def _describe_arguments(self) -> dict[str, Any]:
        given = super()._describe_arguments()
        function = given.pop("python_callable", None)
        return dict(pair for name, value in given.items() for pair in _spread(function, name, value))

    def iter_arguments(self) -> Iterator[tuple[str, Any]]:
        for field, value in super().iter_arguments():
            yield from _spread(self.python_callable, field, value)

    def iter_mutable_arguments(self) -> Iterator[tuple[str, Any]]:
        return BaseOperator.iter_arguments(self)

    def _render_field(self, name: str, value: Any, renderer: Renderer) -> Any:
        if not _is_spread(name, value) or id(value) in renderer.finished:
            return renderer.render_argument(name, value)
        rendered = [renderer.render_argument(*pair) for pair in _spread(self.python_callable, name, value)]
        return rendered if name == "op_args" else dict(zip(value, rendered, strict=True))


def _is_spread(field: str, value: Any) -> bool:
    return (
        isinstance(value, list | tuple)
        if field == "op_args"
        else field == "op_kwargs" and type(value) is dict
    )


def _spread(function: Any, field: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Call the items of `op_args` and `op_kwargs` what the function calls them."""
    if not _is_spread(field, value):
        yield field, value
    elif field == "op_args":
        yield from zip(positional_names(function, len(value)), value, strict=True)
    else:
        yield from value.items()


def _run_coroutine(coroutine: Coroutine[Any, Any, Any]) -> Any:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    # Jupyter's own event loop is already running in this thread.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


class PythonOperator(CallsPython):
    """Calls `python_callable(*op_args, **op_kwargs)`, adding the context values that it asks for by name."""

    def __init__(
        self,
        *,
        templates_exts: list[str] | None = None,
        show_return_value_in_logs: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if templates_exts:
            self.template_ext = templates_exts
        self.show_return_value_in_logs = show_return_value_in_logs

    def execute(self, context: Context) -> Any:
        return self.call_python(context)
