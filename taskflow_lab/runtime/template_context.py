"""The context: what a task, its templates and its callbacks are told about the run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.variables import VariableAccessor
from taskflow_lab.exceptions import NotModelledError

if TYPE_CHECKING:
    from taskflow_lab.runtime.dag_run import DagRun
    from taskflow_lab.runtime.task_instance import TaskInstance


class _Macros:
    def __getattr__(self, name: str) -> Any:
        from taskflow_lab.authoring import macros

        return getattr(macros, name)

    def __repr__(self) -> str:
        return "<macros>"


class _NotModelled:
    """Present in the context, as in Airflow, but using it says that the lab does not have it."""

    def __init__(self, feature: str) -> None:
        self._feature = feature

    def __getitem__(self, key: Any) -> Any:
        raise NotModelledError(self._feature)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotModelledError(self._feature)

    def __repr__(self) -> str:
        return "<not modelled>"


def run_context(run: DagRun) -> Context:
    """The part that is the same for every task of a run."""
    date = run.logical_date
    ds, ts = date.date().isoformat(), date.isoformat()
    ts_nodash_with_tz = ts.replace("-", "").replace(":", "")
    return {
        "dag_run": run,
        "run_id": run.run_id,
        "logical_date": date,
        "data_interval_start": run.data_interval_start,
        "data_interval_end": run.data_interval_end,
        "ds": ds,
        "ds_nodash": ds.replace("-", ""),
        "ts": ts,
        "ts_nodash": ts_nodash_with_tz[:15],
        "ts_nodash_with_tz": ts_nodash_with_tz,
        "macros": _Macros(),
        "var": {
            "value": VariableAccessor(deserialize_json=False),
            "json": VariableAccessor(deserialize_json=True),
        },
        "conn": _NotModelled("A connection (conn)"),
        "inlet_events": _NotModelled("An asset event (inlet_events)"),
        "outlet_events": _NotModelled("An asset event (outlet_events)"),
        "triggering_asset_events": {},
        "prev_data_interval_start_success": None,
        "prev_data_interval_end_success": None,
        "prev_start_date_success": None,
        "prev_end_date_success": None,
    }


def task_context(ti: TaskInstance) -> Context:
    task, shared = ti.task, ti.dag_run._context
    return shared | {
        "dag": task.dag,
        "task": task,
        "ti": ti,
        "task_instance": ti,
        "params": {},
        "task_instance_key_str": f"{ti.dag_id}__{ti.task_id}__{shared['ds_nodash']}",
        "task_reschedule_count": ti.pokes,
        "map_index_template": task.map_index_template,
        "inlets": list(task.inlets),
        "outlets": list(task.outlets),
    }
