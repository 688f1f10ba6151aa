"""Modules that answer to Airflow's names. They never enter `sys.modules`, so a real Airflow is left alone."""

from __future__ import annotations

import functools
import re
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from taskflow_lab.exceptions import NotModelledError
from taskflow_lab.loading import airflow_names as names
from taskflow_lab.loading import old_helpers
from taskflow_lab.operators.placeholder import PlaceholderObject, PlaceholderOperator

AIRFLOW_VERSION = "3.2.1"
_HOMES = ("", ".exceptions", ".states", ".authoring.xcom_arg", ".loading.old_helpers", ".authoring.macros")
_OPERATOR_NAME = re.compile(r"(Operator|Sensor|Transfer)(Async)?$")


class AliasModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for each in names.MODULES.get(self.__name__, ()) if not each.startswith("_")]
        found = _look_up(self.__name__, name)
        setattr(self, name, found)
        return found

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        """A lower-case name that the lab lacks may as well be a function as a module."""
        if self.__name__ == "airflow.task":
            raise TypeError("airflow.task is a module. Write `from airflow.sdk import task`.")
        raise NotModelledError(self.__name__)


@functools.cache
def alias_module(module: str) -> AliasModule:
    if not _may_exist(module):
        raise ModuleNotFoundError(
            f"No module named {module!r}, in Airflow as far as the lab knows it", name=module
        )
    return AliasModule(module)


def _may_exist(module: str) -> bool:
    if module in names.PACKAGES:
        return True
    if names.is_under(module, (names.STANDARD,)) or module.rpartition(".")[0] in _closed_modules():
        return False
    return names.is_under(module, names.PROVIDER_PACKAGES + names.UNMODELLED_PACKAGES)


@functools.cache
def _closed_modules() -> set[str]:
    """Those whose contents the lab knows in full, so that a misspelt name is an error as in Airflow."""
    return set(names.MODULES) - {"airflow", "airflow.models", "airflow.models.xcom", "airflow.operators"}


def _look_up(module: str, name: str) -> Any:
    if name in names.MODULES.get(module, ()):
        return _the_labs(module, name)
    if name.startswith("_"):
        raise AttributeError(name)
    if name in names.FEATURE_OF:
        return _unmodelled(name, names.FEATURE_OF[name])
    if module == "airflow.exceptions" and name in names.OTHER_EXCEPTIONS:
        return type(name, (names.OTHER_EXCEPTIONS[name],), {"__module__": module})
    if name == "provide_session" and module in ("airflow.utils.session", "airflow.utils.db"):
        return old_helpers.provide_session
    if ".notifications." in module and name.startswith("send_"):  # a notifier class, named like a function
        return _placeholder(module, name)
    if name.islower() and _may_exist(f"{module}.{name}"):
        return alias_module(f"{module}.{name}")
    if module in _closed_modules() or name.islower():
        raise AttributeError(lack_of(module, name))
    if names.is_under(module, names.PROVIDER_PACKAGES):
        return _placeholder(module, name)
    if names.is_under(module, names.UNMODELLED_PACKAGES):
        return _unmodelled(f"{module}.{name}", "")
    raise AttributeError(lack_of(module, name))


def lack_of(module: str, name: str) -> str:
    """Python's own words would blame the file, though it may be the lab that falls short."""
    import difflib

    if homes := [home for home, held in names.CURRENT_MODULES.items() if name in held]:
        advice = f"Import it from {homes[0]}."
    elif alike := difflib.get_close_matches(name, names.MODULES.get(module, ()), n=1, cutoff=0.8):
        advice = f"Did you mean {alike[0]!r}?"
    else:
        advice = "If Airflow has it, it is not modelled by taskflow_lab."
    return f"{module} has no {name!r}, as far as the lab knows it. {advice}"


def _the_labs(module: str, name: str) -> Any:
    if name in ("__version__", "version"):
        return AIRFLOW_VERSION
    if name == "timezone":
        return alias_module("airflow.sdk.timezone")
    if name == "BaseHook":
        return _placeholder("airflow.sdk", name)
    if name == "Variable" and module not in names.CURRENT_MODULES:
        return old_helpers.Variable
    homes = (import_module(f"taskflow_lab{home}") for home in _HOMES)
    return next(getattr(home, name) for home in homes if hasattr(home, name))


@functools.cache
def _placeholder(module: str, name: str) -> type:
    if name.endswith(("Error", "Exception")):
        return type(name, (Exception,), {"__module__": module})
    if name.endswith("Trigger"):
        return _unmodelled(name, "deferral")
    is_task = _OPERATOR_NAME.search(name) or ".transfers." in module
    return type(name, (PlaceholderOperator if is_task else PlaceholderObject,), {"__module__": module})


class _Unmodelled(type):
    """A class that can be imported, subclassed and named in annotations, but not used."""

    _feature: str

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotModelledError(cls._feature)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotModelledError(cls._feature)


@functools.cache
def _unmodelled(name: str, feature: str) -> type:
    return _Unmodelled(name, (), {"_feature": f"{name} ({feature})" if feature else name})
