"""The arguments that every operator accepts, with Airflow 3.2.1's defaults and checks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from taskflow_lab.authoring.dates import to_utc
from taskflow_lab.authoring.unmodelled import without_methods
from taskflow_lab.states import TriggerRule, WeightRule

Callbacks = Sequence[Callable[..., Any]]


@without_methods("add_inlets add_outlets dry_run get_template_env resolve_template_files unmap")
class OperatorSettings:
    # These change what the lab does.
    trigger_rule: TriggerRule = TriggerRule.ALL_SUCCESS
    retries: int = 0
    retry_delay: timedelta = timedelta(minutes=5)
    retry_exponential_backoff: float = 0
    max_retry_delay: timedelta | None = None
    execution_timeout: timedelta | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None
    do_xcom_push: bool = True
    multiple_outputs: bool = False
    render_template_as_native_obj: bool | None = None
    on_execute_callback: Callbacks = ()
    on_success_callback: Callbacks = ()
    on_failure_callback: Callbacks = ()
    on_retry_callback: Callbacks = ()
    on_skipped_callback: Callbacks = ()
    _pre_execute_hook: Callable[..., Any] | None = None
    _post_execute_hook: Callable[..., Any] | None = None

    # These are kept and shown.
    owner: str = "airflow"
    email: str | Sequence[str] | None = None
    email_on_retry: bool = True
    email_on_failure: bool = True
    depends_on_past: bool = False
    ignore_first_depends_on_past: bool = False
    wait_for_past_depends_before_skipping: bool = False
    wait_for_downstream: bool = False
    priority_weight: int = 1
    weight_rule: Any = WeightRule.DOWNSTREAM
    queue: str = "default"
    pool: str = "default_pool"
    pool_slots: int = 1
    sla: timedelta | None = None
    resources: Any = None
    run_as_user: str | None = None
    map_index_template: str | None = None
    max_active_tis_per_dag: int | None = None
    max_active_tis_per_dagrun: int | None = None
    executor: str | None = None
    executor_config: Any = None
    inlets: Sequence[Any] = ()
    outlets: Sequence[Any] = ()
    doc: str | None = None
    doc_md: str | None = None
    doc_json: str | None = None
    doc_yaml: str | None = None
    doc_rst: str | None = None
    _task_display_name: str | None = None
    logger_name: str | None = None
    allow_nested_operators: bool = True


_STORED_PRIVATELY = {
    "pre_execute": "_pre_execute_hook",
    "post_execute": "_post_execute_hook",
    "task_display_name": "_task_display_name",
}
SETTINGS: dict[str, str] = {
    **{name: name for name in OperatorSettings.__annotations__ if not name.startswith("_")},
    **_STORED_PRIVATELY,
}
"""Each argument's name, and the attribute that keeps it."""

_SIMPLE_TYPES: dict[str, Any] = {
    "str": str,
    "int": int,
    "bool": bool,
    "float": int | float,
    "datetime": datetime,
    "str | Sequence[str]": Sequence,
}
EXPECTED_TYPES: dict[str, Any] = {
    name: _SIMPLE_TYPES[annotation]
    for name, attribute in SETTINGS.items()
    if (annotation := OperatorSettings.__annotations__[attribute].removesuffix(" | None")) in _SIMPLE_TYPES
}


def check_type(name: str, value: Any) -> None:
    if value is not None and not isinstance(value, EXPECTED_TYPES.get(name, object)):
        wanted = getattr(EXPECTED_TYPES[name], "__name__", "number")
        raise TypeError(f"{name} must be of type {wanted}, not {type(value).__name__}.")


def _trigger_rule(value: Any) -> TriggerRule:
    if value not in list(TriggerRule):
        raise ValueError(f"There is no trigger rule {value!r}. Choose from {', '.join(TriggerRule)}.")
    return TriggerRule(value)


def _retries(value: Any) -> int:
    try:
        return int(value or 0)
    except (TypeError, ValueError):
        raise TypeError(f"retries must be a whole number, not {value!r}.") from None


def _duration(value: Any) -> timedelta | None:
    return value if value is None or isinstance(value, timedelta) else timedelta(seconds=value)


def _execution_timeout(value: Any) -> timedelta | None:
    if value is not None and not isinstance(value, timedelta):
        raise ValueError(f"execution_timeout must be a timedelta, not {type(value).__name__}.")
    return value


def _pool_slots(value: int) -> int:
    if value < 1:
        raise ValueError("pool_slots must be at least 1.")
    return value


def _weight_rule(value: Any) -> Any:
    return WeightRule(value) if isinstance(value, str) and "." not in value else value


def _resources(value: Any) -> Any:
    if isinstance(value, dict) and not set(value) <= {"cpus", "ram", "disk", "gpus"}:
        raise TypeError("resources may name only cpus, ram, disk and gpus.")
    return value


def as_list(value: Any) -> list[Any]:
    """None, one item or several, as a list."""
    return [] if not value else list(value) if isinstance(value, Collection) else [value]


CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "trigger_rule": _trigger_rule,
    "retries": _retries,
    "retry_delay": _duration,
    "max_retry_delay": _duration,
    "execution_timeout": _execution_timeout,
    "start_date": to_utc,
    "end_date": to_utc,
    "pool": lambda name: OperatorSettings.pool if name is None else name,
    "pool_slots": _pool_slots,
    "weight_rule": _weight_rule,
    "resources": _resources,
    **{name: as_list for name in SETTINGS if name.endswith(("_callback", "lets"))},
}
