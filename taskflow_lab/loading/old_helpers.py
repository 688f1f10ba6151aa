"""Small things that DAG files import from `airflow.utils` and `airflow.models`, and that behave as of old."""

from __future__ import annotations

import logging
from collections.abc import Callable
from datetime import UTC, timedelta
from datetime import datetime as _datetime
from typing import Any

from taskflow_lab.authoring import variables
from taskflow_lab.authoring.references import NOTSET
from taskflow_lab.exceptions import AirflowRuntimeError
from taskflow_lab.operators.empty import EmptyOperator
from taskflow_lab.states import TaskInstanceState

utc = UTC
State = type("State", (), {"NONE": None, **TaskInstanceState.__members__})


class DummyOperator(EmptyOperator):
    """EmptyOperator under its first name."""


class Variable(variables.Variable):
    """The one in `airflow.models`: its default is `default_var`, and a missing key is a KeyError."""

    @classmethod
    def get(cls, key: str, default_var: Any = NOTSET, deserialize_json: bool = False) -> Any:
        try:
            return super().get(key, default_var, deserialize_json)
        except AirflowRuntimeError as error:
            raise KeyError(str(error)) from None

    @classmethod
    def set(cls, key: str, value: Any, description: str | None = None, serialize_json: bool = False) -> None:
        super().set(key, value if serialize_json else str(value), description, serialize_json)


class LoggingMixin:
    log = logging.getLogger("airflow.task")


def apply_defaults(init: Callable[..., None]) -> Callable[..., None]:
    """Every operator gets its defaults without asking, so this has nothing left to do."""
    return init


def utcnow() -> _datetime:
    return _datetime.now(UTC)


def datetime(*args: Any, **kwargs: Any) -> _datetime:
    return _datetime(*args, **{"tzinfo": UTC, **kwargs})


def days_ago(n: int, hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0) -> _datetime:
    return utcnow().replace(hour=hour, minute=minute, second=second, microsecond=microsecond) - timedelta(n)
