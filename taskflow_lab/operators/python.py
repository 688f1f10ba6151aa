"""Tasks whose work is to call a Python function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Coroutine, Generator, Iterator
from typing import Any

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.operator import BaseOperator
from taskflow_lab.authoring.signatures import keywords_for, name_arguments, parameters_of, positional_names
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
            named = parameters_of(function).by_name
            asked_for = {name: keywords[name] for name in keywords if name in named or name in self.op_kwargs}
            shown = briefs(name_arguments(function, self.op_args, asked_for))
            context["ti"].record(FunctionCalled, name_of(function), shown, span=function_span(function))
        result = function(*self.op_args, **keywords)
        if inspect.isgenerator(result) and inspect.isgeneratorfunction(function):
            return _run_generator(result)
        return _run_coroutine(result) if inspect.iscoroutine(result) else result

    def _describe_arguments(self) -> dict[str, Any]:
        given = super()._describe_arguments()
        return _by_parameter(given.pop("python_callable", None), given)

    def iter_arguments(self) -> Iterator[tuple[str, Any]]:
        return iter(_by_parameter(self.python_callable, dict(super().iter_arguments())).items())

    def iter_mutable_arguments(self) -> Iterator[tuple[str, Any]]:
        return BaseOperator.iter_arguments(self)

    def _render_field(self, name: str, value: Any, renderer: Renderer) -> Any:
        if not _holds_arguments(name, value) or id(value) in renderer.finished:
            return renderer.render_argument(name, value)
        if name == "op_kwargs":
            return {key: renderer.render_argument(key, item) for key, item in value.items()}
        return list(map(renderer.render_argument, positional_names(self.python_callable, len(value)), value))


def _holds_arguments(field: str, value: Any) -> bool:
    """False also when all of `op_args` or `op_kwargs` is one XComArg or template."""
    return (
        type(value) in (list, tuple) if field == "op_args" else field == "op_kwargs" and type(value) is dict
    )


def _by_parameter(function: Any, fields: dict[str, Any]) -> dict[str, Any]:
    """Call the items of `op_args` and `op_kwargs` what the function calls them."""
    args = fields.pop("op_args") if _holds_arguments("op_args", fields.get("op_args")) else ()
    kwargs = fields.pop("op_kwargs") if _holds_arguments("op_kwargs", fields.get("op_kwargs")) else {}
    return fields | name_arguments(function, args, kwargs) if args or kwargs else fields


def _run_generator(generator: Generator[Any, Any, Any]) -> Any:
    """Airflow runs it to its end, ignoring what it yields. The result is what it returns."""
    try:
        while True:
            next(generator)
    except StopIteration as end:
        return end.value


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
        self._context_of_try = context
        return self.execute_callable()

    def execute_callable(self) -> Any:
        """What a subclass overrides to act around the call."""
        return self.call_python(self._context_of_try)
