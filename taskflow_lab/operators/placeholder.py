"""Stand-ins for what provider packages hold. The lab has no providers, and never pretends that it has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NoReturn

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.operator import COMMON_ARGUMENTS, BaseOperator
from taskflow_lab.authoring.templating import Renderer
from taskflow_lab.exceptions import NotModelledError

SUPPLY_ADVICE = "Give the task's result with dag.test(supply={...}), or with --result on the command line."


class PlaceholderOperator(BaseOperator):
    """Has the real operator's id and edges, takes any argument, and does none of its work."""

    is_placeholder = True
    template_ext = (".sql", ".hql")
    _arguments: dict[str, Any]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # A learner's subclass with its own `execute` does have work to do, and is run.
        cls.is_placeholder = cls.execute is PlaceholderOperator.execute

    def __init__(self, **kwargs: Any) -> None:
        self._arguments = {name: kwargs.pop(name) for name in list(kwargs) if name not in COMMON_ARGUMENTS}
        super().__init__(**kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_arguments", ()):
            return self._arguments[name]
        raise AttributeError(f"{type(self).__name__} is a placeholder in the lab, and was given no {name!r}.")

    def iter_arguments(self) -> Iterator[tuple[str, Any]]:
        yield from (self._arguments | dict(super().iter_arguments())).items()

    def _render_with(self, renderer: Renderer) -> None:
        """Which fields the real operator renders is unknown, so one that cannot be is left as written."""
        for name, value in self.iter_arguments():
            try:
                setattr(self, name, value if callable(value) else renderer.render_argument(name, value))
            except Exception as error:
                print(f"The lab could not work out {name}: {type(error).__name__}: {error}")

    def execute(self, context: Context) -> Any:
        if not self.is_placeholder:
            raise NotModelledError(f"The provider's part of {self.task_type}", SUPPLY_ADVICE)


class _AnyClassAttribute(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if "task_id" in kwargs and not cls.__name__.endswith(
            "Hook"
        ):  # a task, though its name did not say so
            return type(cls.__name__, (PlaceholderOperator,), {"__module__": cls.__module__})(*args, **kwargs)
        return super().__call__(*args, **kwargs)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or name == "template_fields":
            raise AttributeError(name)
        return PlaceholderObject._refuser(f"{cls.__name__}.{name}", cls.__module__)


class PlaceholderObject(metaclass=_AnyClassAttribute):
    """A hook, or any other thing from a provider. It can be built, and says what it is when used."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        vars(self).update(kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(type(self), name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._refuser(type(self).__name__, type(self).__module__)()

    @staticmethod
    def _refuser(name: str, module: str) -> Any:
        def refuse(*args: Any, **kwargs: Any) -> NoReturn:
            raise NotModelledError(f"{name}, a placeholder for the one in {module},", SUPPLY_ADVICE)

        refuse.__name__ = name
        return refuse

    def __repr__(self) -> str:
        return f"<placeholder for {type(self).__name__}>"
