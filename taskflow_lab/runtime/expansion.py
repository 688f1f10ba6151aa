"""Mapping at run time: counting a task's instances, and reading the results of mapped tasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from taskflow_lab.authoring.mapping.expand_input import check_instance_count
from taskflow_lab.authoring.mapping.transforms import LazySequence
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.authoring.references import NOTSET
from taskflow_lab.authoring.xcom_arg import RETURN_KEY
from taskflow_lab.exceptions import UnmappableXComTypePushed, XComForMappingNotPushed
from taskflow_lab.runtime import serialization
from taskflow_lab.runtime.xcom_store import XComRow
from taskflow_lab.trace.events import Instance
from taskflow_lab.trace.values import WIDTH, brief

if TYPE_CHECKING:
    from taskflow_lab.runtime.dag_run import DagRun
    from taskflow_lab.runtime.xcom_access import XComAccess


class LazyXComSequence(LazySequence):
    """The results of a mapped task, in order. An instance that pushed nothing leaves no gap."""

    def __init__(self, rows: list[XComRow]) -> None:
        super().__init__(len(rows), lambda position: rows[position].value)
        self._rows = rows

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]

    def _brief(self) -> str:
        return f"LazyXComSequence([{', '.join(row.brief for row in self._rows[:WIDTH])}])"


def instance_count(run: DagRun, task: AbstractOperator) -> int | None:
    """How many instances a mapped task needs, or None while what it expands over is unknown."""

    def length_of(producer: AbstractOperator) -> int | None:
        if not producer.is_mapped:
            return run._map_lengths.get(producer.task_id)
        if all(ti.is_finished for ti in run._instances_of(producer.task_id)):
            return len(run.xcom._get_all(run.dag_id, run.run_id, producer.task_id, RETURN_KEY))
        return None

    return task.expands_over.length(length_of) if task.expands_over else None


def length_to_expand_over(ti: XComAccess, result: Any) -> int | None:
    """If another task expands over this result, it is the producer that answers for its shape."""
    consumer = ti.dag_run._expanded_over.get(ti.task_id)
    if consumer is None:
        return None
    if result is None:
        raise XComForMappingNotPushed(f"{consumer} expands over this task's result, but there is none.")
    if isinstance(result, str | bytes | bytearray) or not isinstance(result, Sequence | dict):
        raise UnmappableXComTypePushed(
            f"{consumer} expands over this result, so it must be a list or a dict, "
            f"not {type(result).__name__}."
        )
    check_instance_count(len(result))
    return len(result) if ti.map_index < 0 else None


def consumers_by_producer(tasks: Sequence[AbstractOperator]) -> dict[str, str]:
    """For each unmapped task that is expanded over, one task that does so."""
    pairs = (
        (producer, task) for task in tasks if task.expands_over for producer in task.expands_over.producers
    )
    return {producer.task_id: task.task_id for producer, task in pairs if not producer.is_mapped}


def pull_from_mapped(ti: XComAccess, producer: AbstractOperator, key: str) -> Any:
    if producer.is_mapped:
        results = LazyXComSequence(ti.dag_run.xcom._get_all(ti.dag_id, ti.run_id, producer.task_id, key))
        ti._record_pull(Instance(producer.task_id), key, brief(results) if len(results) else None, "argument")
        return results
    if producer.mapped_group is ti.task.mapped_group:
        value = ti._read(Instance(producer.task_id, ti.map_index), key, "argument")
        return NOTSET if value is None else value
    values = ti._read_all(producer.task_id, key, "argument", [(ti.dag_id, ti.run_id)])
    return values if len(values) > 1 else values[0] if values else None


def pull_items(ti: XComAccess, producer: AbstractOperator, key: str) -> Any:
    """A result that is being expanded over. Only the item that an instance uses is decoded and recorded."""
    rows = ti.dag_run.xcom._get_all(ti.dag_id, ti.run_id, producer.task_id, key)
    if producer.is_mapped:
        return LazySequence(
            len(rows), lambda at: ti._read(Instance(producer.task_id, rows[at].map_index), key, "argument")
        )
    if producer.expands_over or not rows or not rows[0].text.startswith("["):
        return ti.pull_argument(producer, key)
    ti._record_pull(Instance(producer.task_id), key, rows[0].brief, "argument")
    texts = rows[0].item_texts
    return LazySequence(len(texts), lambda at: serialization.loads(texts[at]))
