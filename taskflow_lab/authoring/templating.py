"""Resolving a task's arguments just before it executes: references become values, strings are rendered."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.references import LiteralValue, Reference, check_nesting
from taskflow_lab.trace.events import ArgumentResolved
from taskflow_lab.trace.values import brief

if TYPE_CHECKING:
    from taskflow_lab.authoring.operator import BaseOperator

# Jinja also drops a final newline and rewrites line endings. Any other string comes out as it went in.
_CHANGED_BY_JINJA = re.compile(r"\{[{%#]|\r|\n\Z")
_HOW_BY_KIND = {"result": "xcom", "param": "param", "mapped argument": "map"}


class Renderer:
    """Renders the arguments of one try. Values whose ids are in `finished` came from XCom and stay as is."""

    def __init__(
        self, task: BaseOperator, context: Context, jinja_env: Any = None, finished: Collection[int] = ()
    ) -> None:
        self.task, self.context, self.jinja_env = task, context, jinja_env
        self.finished = set(finished)
        self.how: str | None = None

    def render_argument(self, name: str, value: Any) -> Any:
        self.how = None
        if callable(value) and name in self.task.template_fields:
            rendered, self.how = value(context=self.context, jinja_env=self._environment()), "template"
        else:
            rendered = self.render(value)
        if self.how:
            self.context["ti"].record(ArgumentResolved, name, brief(value), brief(rendered), self.how)
        return rendered

    def render(self, value: Any, depth: int = 0) -> Any:
        if id(value) in self.finished:
            return value
        if isinstance(value, Reference):
            self.how = _HOW_BY_KIND[value.kind]
            return value.resolve(self.context)
        if isinstance(value, str):
            return self._render_text(value)
        if isinstance(value, LiteralValue):
            return value.value
        if isinstance(value, list | tuple | set | dict):
            check_nesting(depth + 1, "A task's argument")
            return self._render_container(value, depth + 1)
        if not isinstance(value, type) and hasattr(type(value), "template_fields"):
            self.finished.add(id(value))
            for name in value.template_fields:
                setattr(value, name, self.render(getattr(value, name), depth + 1))
        return value

    def _render_container(self, value: Any, depth: int) -> Any:
        if isinstance(value, dict):
            return {key: self.render(item, depth) for key, item in value.items()}
        items = [self.render(item, depth) for item in value]
        if isinstance(value, tuple):
            return tuple(items) if type(value) is tuple else type(value)(*items)
        return set(items) if isinstance(value, set) else items

    def _render_text(self, text: str) -> Any:
        dag = self.task._dag
        if text.endswith(tuple(self.task.template_ext)):
            template = self._template_file(text)
        elif _CHANGED_BY_JINJA.search(text) or self._native or (dag and dag.jinja_environment_kwargs):
            template = self._environment().from_string(text)
        else:
            return str(text) if type(text) is str else str.__str__(text)
        rendered = template.render(self.context)
        if hasattr(rendered, "_fail_with_undefined_error"):  # native rendering hands Undefined on
            str(rendered)
        if type(rendered) is not str or rendered != text:
            self.how = self.how or "template"
        return rendered

    def _template_file(self, name: str) -> Any:
        from jinja2 import TemplateNotFound

        try:
            return self._environment().get_template(name)
        except TemplateNotFound as error:
            if error.name != name:
                raise
            hint = "If it is not a file's name, add a space at the end."
            message = f"{name!r} ends like the name of a template file, and there is no such file. {hint}"
            raise TemplateNotFound(name, message) from None

    @property
    def _native(self) -> bool:
        own, dag = self.task.render_template_as_native_obj, self.task._dag
        return own if own is not None else bool(dag and dag.render_template_as_native_obj)

    def _environment(self) -> Any:
        from taskflow_lab.authoring.jinja import environment_for

        return self.jinja_env or environment_for(self.task._dag, self._native)
