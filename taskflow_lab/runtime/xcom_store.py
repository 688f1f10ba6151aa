"""XComStore: the table through which tasks pass values. It holds text, and decodes it on every pull."""

from __future__ import annotations

import functools
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from taskflow_lab.authoring.xcom_arg import RETURN_KEY
from taskflow_lab.runtime import serialization


@dataclass(frozen=True, eq=False)
class XComRow:
    dag_id: str
    run_id: str
    task_id: str
    map_index: int
    key: str
    text: str
    brief: str

    @property
    def size(self) -> int:
        """In bytes: the text is ASCII."""
        return len(self.text)

    @property
    def value(self) -> Any:
        """A new copy each time, so no task can change what another receives."""
        return serialization.loads(self.text)

    @functools.cached_property
    def item_texts(self) -> list[str]:
        """For a list that is expanded over: each instance decodes its own item, not the whole list."""
        return [json.dumps(item) for item in json.loads(self.text)]


class XComStore:
    def __init__(self) -> None:
        self._rows: dict[tuple[str, str, str, int, str], XComRow] = {}
        self._all_indexes: dict[tuple[str, str, str, str], list[XComRow]] = {}
        self._run_dates: dict[str, dict[str, datetime]] = {}

    def pull(self, dag_id: str, task_id: str, key: str = RETURN_KEY, *, run_id: str | None = None) -> Any:
        """From the latest run unless one is named. A mapped task gives a list, and a missing row None."""
        run_id = run_id or next(reversed(self._run_dates.get(dag_id, {})), "")
        rows = self._get_all(dag_id, run_id, task_id, key)
        if not rows:
            return None
        return rows[0].value if rows[0].map_index < 0 else [row.value for row in rows]

    def rows(self) -> list[XComRow]:
        """Every row, in the order of pushing."""
        return list(self._rows.values())

    def _begin_run(self, dag_id: str, run_id: str, logical_date: datetime) -> None:
        """Running the same date again starts from nothing, as it does under `dag.test()` in Airflow."""
        dates = self._run_dates.setdefault(dag_id, {})
        if dates.pop(run_id, None):
            for place in [place for place in self._rows if place[:2] == (dag_id, run_id)]:
                self._delete(*place)
        dates[run_id] = logical_date

    def _runs_up_to(self, dag_id: str, logical_date: datetime) -> list[str]:
        """Newest first."""
        dates = self._run_dates.get(dag_id, {})
        return sorted(
            (run for run in dates if dates[run] <= logical_date), key=dates.__getitem__, reverse=True
        )

    def _set(self, row: XComRow) -> None:
        self._delete(row.dag_id, row.run_id, row.task_id, row.map_index, row.key)
        self._rows[row.dag_id, row.run_id, row.task_id, row.map_index, row.key] = row
        rows = self._all_indexes.setdefault((row.dag_id, row.run_id, row.task_id, row.key), [])
        rows.append(row)
        if len(rows) > 1 and rows[-2].map_index > row.map_index:
            rows.sort(key=lambda each: each.map_index)

    def _delete(self, dag_id: str, run_id: str, task_id: str, map_index: int, key: str) -> None:
        if row := self._rows.pop((dag_id, run_id, task_id, map_index, key), None):
            self._all_indexes[dag_id, run_id, task_id, key].remove(row)

    def _get(self, dag_id: str, run_id: str, task_id: str, map_index: int, key: str) -> XComRow | None:
        return self._rows.get((dag_id, run_id, task_id, map_index, key))

    def _get_all(self, dag_id: str, run_id: str, task_id: str, key: str) -> list[XComRow]:
        """The rows of all map indexes, in their order."""
        return self._all_indexes.get((dag_id, run_id, task_id, key), [])

    def __repr__(self) -> str:
        return f"<XComStore with {len(self._rows)} {'row' if len(self._rows) == 1 else 'rows'}>"

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        from taskflow_lab.views.display import mimebundle

        return mimebundle(self)
