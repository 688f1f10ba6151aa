"""BaseOperator: one node of the graph, with the rules for running it and the code that will run."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from taskflow_lab.authoring import snapshots
from taskflow_lab.authoring.context import Context, SetupTeardownContext
from taskflow_lab.authoring.defaults import apply_defaults
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.authoring.old_spellings import OPERATOR_ARGUMENTS
from taskflow_lab.authoring.operator_settings import CONVERTERS, SETTINGS
from taskflow_lab.authoring.templating import Renderer
from taskflow_lab.exceptions import NotModelledError

if TYPE_CHECKING:
    from logging import Logger

    from taskflow_lab.authoring.dag import DAG
    from taskflow_lab.authoring.mapping.mapped_operator import OperatorPartial
    from taskflow_lab.authoring.task_group import TaskGroup

COMMON_ARGUMENTS = frozenset(
    {"task_id", "dag", "task_group", "default_args", "params", *SETTINGS, *OPERATOR_ARGUMENTS}
)


class BaseOperator(AbstractOperator):
    """Subclass it and write `execute`. Attributes named in `template_fields` may hold XComArgs and Jinja."""

    template_fields: Collection[str] = ()
    template_ext: Sequence[str] = ()
    _given: dict[str, Any]
    _created = False
    _for_one_try = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if not hasattr(cls.__init__, "argument_names"):
            cls.__init__ = apply_defaults(cls.__init__)  # type: ignore[method-assign]
        if isinstance(cls.template_fields, str):  # the comma of ("field",) is easily forgotten
            cls.template_fields = [cls.template_fields]

    @apply_defaults
    def __init__(
        self,
        *,
        task_id: str,
        dag: DAG | None = None,
        task_group: TaskGroup | None = None,
        default_args: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        unknown = self._take_settings(task_id, dag, task_group, kwargs, default_args or {})
        if unknown:
            raise TypeError(f"{self.task_type} {task_id!r} does not take {', '.join(map(repr, unknown))}.")
        if self._for_one_try:
            return
        # Register first. Wiring waits until the subclass has stored its arguments.
        self._announce(dag, type(self), self._given.get("python_callable"), self._describe_arguments())
        if (block := SetupTeardownContext.get_current()) and block.collecting:
            block.add_task(self)

    def _describe_arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self._given.items() if name not in COMMON_ARGUMENTS}

    def _finish_creation(self) -> None:
        if "task_id" not in vars(self):
            raise TypeError(f"{self.task_type}.__init__ must call super().__init__(**kwargs).")
        if not self._for_one_try:
            for name, value in self.iter_arguments():
                self._wire_argument(name, value)
            self._created = True
            snapshots.take(self)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, CONVERTERS[name](value) if name in CONVERTERS else value)
        if self._created and name in self.template_fields and not self._for_one_try:
            self._wire_argument(name, value)

    def iter_arguments(self) -> Iterator[tuple[str, Any]]:
        return ((name, getattr(self, name)) for name in self.template_fields if hasattr(self, name))

    def _render_with(self, renderer: Renderer) -> None:
        for name in self.template_fields:
            if (value := getattr(self, name)) is not None:
                setattr(self, name, self._render_field(name, value, renderer))

    def _render_field(self, name: str, value: Any, renderer: Renderer) -> Any:
        return renderer.render_argument(name, value)

    def prepare_for_execution(self, context: Context) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _for_one_try=True)
        context["task"] = context["ti"].task = copy
        copy.render_template_fields(context)
        return copy

    def render_template_fields(self, context: Context, jinja_env: Any = None) -> None:
        """Swap each XComArg for its value, and render each string as a Jinja template."""
        self._render_with(Renderer(self, context, jinja_env))

    def render_template(self, content: Any, context: Context, jinja_env: Any = None) -> Any:
        return Renderer(self, context, jinja_env).render(content)

    def pre_execute(self, context: Context) -> None:
        """Runs before `execute`."""

    def execute(self, context: Context) -> Any:
        """Do the work. What this returns is pushed as the XCom `return_value`."""
        raise NotImplementedError(f"{self.task_type} has no execute(self, context) method.")

    def post_execute(self, context: Context, result: Any = None) -> None:
        """Runs after `execute` has returned."""

    def on_kill(self) -> None:
        """Runs when the try is cut short."""

    def defer(self, **kwargs: Any) -> NoReturn:
        raise NotModelledError("Deferral", "A sensor can wait with mode='reschedule' instead.")

    @classmethod
    def partial(cls, **kwargs: Any) -> OperatorPartial:
        """Fix some arguments, then `.expand(...)` over the others."""
        from taskflow_lab.authoring.mapping.mapped_operator import OperatorPartial

        return OperatorPartial(cls, kwargs)

    @property
    def log(self) -> Logger:
        import logging

        return logging.getLogger("airflow.task")
