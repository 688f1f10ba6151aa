"""A task instance's side of XCom: pushing, pulling by hand, and pulling for an argument."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.authoring.references import NOTSET
from taskflow_lab.authoring.xcom_arg import RETURN_KEY
from taskflow_lab.runtime import expansion, serialization
from taskflow_lab.runtime.xcom_store import XComRow
from taskflow_lab.trace.events import Instance, InstanceEvent, XComPulled, XComPushed, XComsCleared
from taskflow_lab.trace.spans import Span
from taskflow_lab.trace.values import brief

if TYPE_CHECKING:
    from taskflow_lab.runtime.dag_run import DagRun


class XComAccess:
    dag_run: DagRun
    task: AbstractOperator
    dag_id: str
    run_id: str
    task_id: str
    map_index: int
    _pushed_keys: dict[str, None]

    def record(self, kind: type[InstanceEvent], *facts: Any, span: Span | None = None) -> None:
        """Add an event about this instance. With no `span` it points at the call that made the task."""
        self.dag_run.trace.add(kind(self.task_id, self.map_index, *facts, span=span or self.task._span))

    def _line_in_task(self) -> Span | None:
        raise NotImplementedError

    def xcom_push(self, key: str, value: Any) -> None:
        self._push(key, value, "xcom_push", self._line_in_task())

    def _push(
        self, key: str, value: Any, via: Literal["return", "multiple_outputs", "xcom_push"], span: Span | None
    ) -> None:
        if not isinstance(key, str) or not key:
            raise ValueError(f"An XCom's key must be a string that is not empty, not {brief(key)}.")
        text = serialization.dumps(value)
        row = XComRow(self.dag_id, self.run_id, self.task_id, self.map_index, key, text, brief(value))
        self.dag_run.xcom._set(row)
        self._pushed_keys[key] = None
        self.record(XComPushed, key, row.brief, row.size, via, span=span)

    def _push_result(self, result: Any, span: Span | None) -> None:
        """Store what the task returned. None is not stored."""
        result = result if self.task.do_xcom_push else None
        length = expansion.length_to_expand_over(self, result)
        if result is None:
            return
        if self.task.multiple_outputs:
            if not isinstance(result, Mapping) or not all(isinstance(key, str) for key in result):
                raise TypeError(f"multiple_outputs needs a dict with string keys, not {brief(result)}.")
            for key, value in result.items():
                self._push(key, value, "multiple_outputs", span)
        self._push(RETURN_KEY, result, "return", span)
        if length is not None:
            self.dag_run._map_lengths[self.task_id] = length

    def _clear_xcoms(self) -> None:
        if keys := tuple(self._pushed_keys):
            for key in keys:
                self.dag_run.xcom._delete(self.dag_id, self.run_id, self.task_id, self.map_index, key)
            self._pushed_keys.clear()
            self.record(XComsCleared, keys)

    def pull_argument(self, producer: AbstractOperator, key: str) -> Any:
        """The value that an XComArg stands for, or NOTSET if there is none."""
        if producer.expands_over:
            return expansion.pull_from_mapped(self, producer, key)
        value = self._read(Instance(producer.task_id), key, "argument")
        return NOTSET if value is None else value

    def pull_items(self, producer: AbstractOperator, key: str) -> Any:
        return expansion.pull_items(self, producer, key)

    def xcom_pull(
        self,
        task_ids: str | Iterable[str] | None = None,
        dag_id: str | None = None,
        key: str = RETURN_KEY,
        include_prior_dates: bool = False,
        *,
        map_indexes: Any = NOTSET,
        default: Any = None,
        run_id: str | None = None,
    ) -> Any:
        """Read what is there now: it never waits. One task id gives a value, and several give a list."""
        if not isinstance(key, str):
            raise TypeError(f"An XCom's key is a string, not {brief(key)}.")
        one_task = task_ids is None or isinstance(task_ids, str)
        one_index = map_indexes is None or isinstance(map_indexes, int)
        via: Any = "own" if task_ids is None else "xcom_pull"
        dag_id, store, values = dag_id or self.dag_id, self.dag_run.xcom, []
        runs = store._runs_up_to(dag_id, self.dag_run.logical_date) if include_prior_dates else []
        for task_id in [str(task_ids or self.task_id)] if one_task else task_ids or ():
            places = [(dag_id, run) for run in runs or [run_id or self.run_id]]
            if map_indexes is NOTSET:
                values += self._read_all(task_id, key, via, places) or [None]
                continue
            for index in [map_indexes] if one_index else map_indexes:
                source = Instance(task_id, -1 if index is None else index)
                place = next((place for place in places if store._get(*place, *source, key)), places[0])
                value = self._read(source, key, via, place)
                values.append(default if value is None else value)
        bare = one_task and (len(values) == 1 if map_indexes is NOTSET else one_index)
        return values[0] if bare else values

    def _read(self, source: Instance, key: str, via: str, place: tuple[str, str] | None = None) -> Any:
        place = place or (self.dag_id, self.run_id)
        row = self.dag_run.xcom._get(*place, *source, key)
        value = row.value if row else None
        self._record_pull(
            source, key, brief(value) if row else None, via, place != (self.dag_id, self.run_id)
        )
        return value

    def _read_all(self, task_id: str, key: str, via: str, places: list[tuple[str, str]]) -> list[Any]:
        rows = [row for place in reversed(places) for row in self.dag_run.xcom._get_all(*place, task_id, key)]
        values = [row.value for row in rows]
        source = Instance(task_id, rows[0].map_index if len(rows) == 1 else -1)
        shown = brief(values[0] if len(rows) == 1 else values) if rows else None
        self._record_pull(source, key, shown, via, places != [(self.dag_id, self.run_id)])
        return values

    def _record_pull(
        self, source: Instance, key: str, shown: str | None, via: str, other_run: bool = False
    ) -> None:
        span = None if via == "argument" else self._line_in_task()
        self.record(XComPulled, source, str(key), shown, via, other_run, span=span)
