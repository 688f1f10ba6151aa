"""The arguments that a DAG accepts, with Airflow 3.2.1's defaults and checks."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from taskflow_lab.authoring.dates import parse_date, to_utc, zone_of
from taskflow_lab.authoring.ids import IdSet
from taskflow_lab.authoring.params import ParamsDict
from taskflow_lab.authoring.unmodelled import without_methods
from taskflow_lab.exceptions import ParamValidationError
from taskflow_lab.timetables import create_timetable

_LONGEST_TAG = 100
_LINK = re.compile(r"mailto:.|[A-Za-z][\w+.-]*://[^/]")
_EXPECTED_TYPES = {
    "description": str,
    "dag_display_name": str,
    "doc_md": str,
    "default_args": dict,
    "max_active_runs": int,
    "max_active_tasks": int,
    "dagrun_timeout": timedelta,
}


@without_methods("cli get_edge_info get_template_env partial_subset resolve_template_files set_edge_info")
class DagSettings:
    # These change what the lab does.
    schedule: Any = None
    start_date: datetime | None = None
    end_date: datetime | None = None
    catchup: bool = False
    default_args: dict[str, Any]
    params: ParamsDict
    max_active_runs: int = 16
    max_active_tasks: int = 16
    dagrun_timeout: timedelta | None = None
    is_paused_upon_creation: bool | None = None
    fail_fast: bool = False
    auto_register: bool = True
    on_success_callback: Any = None
    on_failure_callback: Any = None
    template_searchpath: Any = None
    template_undefined: Any = None
    user_defined_macros: dict[str, Any] | None = None
    user_defined_filters: dict[str, Any] | None = None
    jinja_environment_kwargs: dict[str, Any] | None = None
    render_template_as_native_obj: bool = False

    # These are kept and shown.
    dag_display_name: str
    description: str | None = None
    doc_md: str | None = None
    tags: IdSet
    owner_links: dict[str, str] | None = None
    access_control: Any = None
    allowed_run_types: Any = None
    deadline: Any = None
    sla_miss_callback: Any = None
    max_consecutive_failed_dag_runs: int = 0
    disable_bundle_versioning: bool = False

    def _take_settings(self, dag_id: str, given: Mapping[str, Any]) -> None:
        for name, value in given.items():
            if name not in DagSettings.__annotations__:
                raise TypeError(f"DAG() got an unexpected keyword argument {name!r}")
            if value is not None and not isinstance(value, _EXPECTED_TYPES.get(name, object)):
                wanted = _EXPECTED_TYPES[name].__name__
                raise TypeError(f"A DAG's {name} must be of type {wanted}, not {type(value).__name__}.")
            if value is not None:
                setattr(self, name, value)
        self.dag_display_name = given.get("dag_display_name") or dag_id
        self.tags = IdSet(given.get("tags") or ())
        if any(len(tag) > _LONGEST_TAG for tag in self.tags):
            raise ValueError(f"A tag may have {_LONGEST_TAG} characters at most.")
        for owner, link in (self.owner_links or {}).items():
            if not _LINK.match(link):
                raise ValueError(f"The link for the owner {owner!r} must be a web or mailto: address.")
        self.default_args = dict(given.get("default_args") or {})
        self.params = ParamsDict(given.get("params"))
        self.params.merge(self.default_args.pop("params", None))
        self._take_schedule()

    def _take_schedule(self) -> None:
        dates = {name: self.default_args.get(name) for name in ("start_date", "end_date")}
        dates = {name: parse_date(day) if isinstance(day, str) else day for name, day in dates.items() if day}
        start_date = self.start_date or dates.get("start_date")
        self.default_args |= {name: to_utc(day) for name, day in dates.items()}
        self.timezone = zone_of(start_date)
        self.start_date, self.end_date = to_utc(start_date), to_utc(self.end_date)
        self.timetable = create_timetable(self.schedule, self.timezone)
        if not self.timetable.can_be_scheduled:
            return
        if self.catchup and not start_date:
            raise ValueError("catchup=True needs a start_date to catch up from.")
        try:
            self.params.validate()
        except ParamValidationError as error:
            raise ValueError(
                f"A DAG with a schedule needs a valid default for every param. {error}"
            ) from None
