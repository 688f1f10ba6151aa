"""What is settled when a run is created: its dates, its configuration and which tasks take part."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from taskflow_lab.authoring.dag import DAG
from taskflow_lab.authoring.dates import parse_date, to_utc
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.authoring.params import ParamsDict

USUAL_DATE = datetime(2024, 1, 1, tzinfo=UTC)


def default_logical_date(dag: DAG) -> datetime:
    """Airflow uses the present. A fixed date makes runs repeatable, so long as every task is active on it."""
    dated: list[DAG | AbstractOperator] = [dag, *dag.tasks]
    date = max([USUAL_DATE, *(each.start_date for each in dated if each.start_date)])
    return min([date, *(each.end_date for each in dated if each.end_date)])


def dates_for(
    dag: DAG,
    logical_date: datetime | str | None,
    run_after: datetime | None,
    interval: Sequence[datetime] | None,
) -> tuple[datetime, datetime, datetime, datetime]:
    """The logical date, `run_after`, and the start and end of the data interval."""
    if isinstance(logical_date, str):
        logical_date = parse_date(logical_date)
    date = to_utc(logical_date or run_after or default_logical_date(dag))
    start, end = interval or dag.timetable.infer_manual_data_interval(run_after=date)
    return date, to_utc(run_after or date), to_utc(start), to_utc(end)


def tasks_for(dag: DAG, date: datetime, target: AbstractOperator | None) -> list[AbstractOperator]:
    """A task takes no part in a run whose logical date is outside its own start and end dates."""
    needed = {target.task_id, *target.get_flat_relative_ids(upstream=True)} if target else dag.task_dict
    return [
        task
        for task in dag.task_dict.values()
        if task.task_id in needed and (task.start_date or date) <= date <= (task.end_date or date)
    ]


def checked_conf(dag: DAG, conf: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(conf or {}, Mapping):
        raise TypeError(f"A run's conf must be a dict, not {type(conf).__name__}.")
    params = ParamsDict(dag.params)
    params.update(conf or {})
    params.validate()
    return dict(conf or {})


def params_for(dag: DAG, task: AbstractOperator, conf: Mapping[str, Any]) -> dict[str, Any]:
    """The run's conf beats the task's params, which beat the DAG's."""
    if not (dag.params or task.params or conf):
        return {}
    params = ParamsDict(dag.params)
    params.merge(task.params)
    params.update(conf)
    return copy.deepcopy(params.validate())
