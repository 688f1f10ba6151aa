"""DAG: a named collection of tasks. While it is open in a `with` block, every new task joins it."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Self

from taskflow_lab.authoring import graph, old_spellings
from taskflow_lab.authoring.context import DagContext, ParseContext
from taskflow_lab.authoring.dag_settings import DagSettings
from taskflow_lab.authoring.decorator import task
from taskflow_lab.authoring.ids import Suffixes, validate_key
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.authoring.params import DagParam
from taskflow_lab.authoring.references import NOTSET
from taskflow_lab.authoring.task_group import TaskGroup
from taskflow_lab.exceptions import (
    DuplicateTaskIdFound,
    FailFastDagInvalidTriggerRule,
    LimitError,
    TaskNotFound,
)
from taskflow_lab.limits import MAX_TASKS
from taskflow_lab.states import TriggerRule
from taskflow_lab.trace import Trace
from taskflow_lab.trace.events import (
    DagCreated,
    DagEntered,
    DagLeft,
    Event,
    FunctionDecorated,
    TaskRegistered,
)
from taskflow_lab.trace.spans import caller_span
from taskflow_lab.trace.values import briefs

if TYPE_CHECKING:
    from graphviz import Digraph

    from taskflow_lab.runtime.dag_run import DagRun


class DAG(DagSettings):
    """Takes Airflow's keyword arguments. `trace` records how it was built."""

    interrupted_run: DagRun | None = None
    _entered_via: Literal["with", "@dag"] = "with"

    def __init__(self, dag_id: str, **settings: Any) -> None:
        validate_key(dag_id)
        self.dag_id = dag_id
        self.task_dict: dict[str, AbstractOperator] = {}
        self.task_group_dict: dict[str, TaskGroup] = {}
        self.task_group = TaskGroup(None, dag=self)
        self.trace = Trace()
        self._task_suffixes, self._group_suffixes = Suffixes(), Suffixes()
        self._introduced: dict[int, FunctionDecorated] = {}
        self._span = span = caller_span()
        self.fileloc = span.source.filename if span else ""
        notes: list[Event] = []
        self._given = old_spellings.modernise(settings, old_spellings.DAG_ARGUMENTS, notes.append)
        self._take_settings(dag_id, self._given)
        for event in DagCreated(dag_id, briefs(self._given), span=span), *notes:
            self.trace.add(event)
        self._parse = ParseContext.get_current()
        if self._parse:
            self._parse.started.append(self)

    def __enter__(self) -> Self:
        span = caller_span()
        self._opened_at = span and span.first_line()
        self.trace.add(DagEntered(self.dag_id, self._entered_via, span=self._opened_at))
        DagContext.push(self)
        return self

    def __exit__(self, error_type: object, *error: object) -> None:
        DagContext.pop()
        if error_type is None:
            self.trace.add(DagLeft(self.dag_id, span=self._opened_at))
            if parse := ParseContext.get_current():
                parse.left.append(self)
        self._entered_via = "with"

    def add_task(self, task: AbstractOperator) -> None:
        if task._dag is self:
            return
        if task._dag is not None:
            raise ValueError(f"Task {task.task_id!r} already belongs to DAG {task.dag_id!r}.")
        self._check_room_for(task)
        task._dag = self
        self.task_dict[task.task_id] = task
        self._task_suffixes.add(task.task_id)
        group = task.task_group = task.task_group or self.task_group
        group.children[task.task_id] = task
        if self.start_date:
            task.start_date = max(task.start_date or self.start_date, self.start_date)
        if self.end_date:
            task.end_date = min(task.end_date or self.end_date, self.end_date)
        for event in task._unfiled:
            if isinstance(event, FunctionDecorated):
                self.introduce(event, earlier=True)
            else:
                self.trace.add(event)
        task._unfiled.clear()
        self.trace.add(TaskRegistered(task.task_id, group.group_id, span=task._span))

    def _check_room_for(self, task: AbstractOperator) -> None:
        if task.task_id in self.task_dict or task.task_id in self.task_group_dict:
            raise DuplicateTaskIdFound(f"DAG {self.dag_id!r} already has a task or group {task.task_id!r}.")
        if len(self.task_dict) >= MAX_TASKS:
            raise LimitError(f"DAG {self.dag_id!r} has reached the limit of {MAX_TASKS:,} tasks.")
        allowed = TriggerRule.ALL_SUCCESS, TriggerRule.ALL_DONE_SETUP_SUCCESS
        if self.fail_fast and task.trigger_rule not in allowed:
            raise FailFastDagInvalidTriggerRule(
                f"With fail_fast=True, {task.task_id!r} must use all_success."
            )

    def add_tasks(self, tasks: Iterable[AbstractOperator]) -> None:
        for each in tasks:
            self.add_task(each)

    def unique_task_id(self, label: str, group: TaskGroup) -> str:
        """`load` the first time, then `load__1`, `load__2` and so on."""
        full_id = group.child_id(label)
        return self._task_suffixes.next_after(label, full_id) if full_id in self.task_dict else label

    def introduce(self, decorated: FunctionDecorated, earlier: bool) -> None:
        """Record a function's decoration once, however many tasks it makes here."""
        if id(decorated) not in self._introduced:
            self._introduced[id(decorated)] = decorated
            self.trace.add(dataclasses.replace(decorated, earlier=True) if earlier else decorated)

    @property
    def tasks(self) -> list[AbstractOperator]:
        return list(self.task_dict.values())

    @property
    def task_ids(self) -> list[str]:
        return list(self.task_dict)

    @property
    def roots(self) -> list[AbstractOperator]:
        return [each for each in self.tasks if not each.upstream_task_ids]

    @property
    def leaves(self) -> list[AbstractOperator]:
        return [each for each in self.tasks if not each.downstream_task_ids]

    @property
    def owner(self) -> str:
        return ", ".join(dict.fromkeys(each.owner for each in self.tasks))

    @property
    def folder(self) -> str:
        """Where template files are looked for first. For a notebook cell, the working directory."""
        return os.path.dirname(self.fileloc) if os.path.isfile(self.fileloc) else os.getcwd()

    @property
    def task(self) -> Callable[..., Any]:
        """`@dag.task` is `@task(dag=dag)`."""
        return functools.partial(task, dag=self)

    def has_task(self, task_id: str) -> bool:
        return task_id in self.task_dict

    def has_task_group(self, group_id: str) -> bool:
        return group_id in self.task_group_dict

    def get_task(self, task_id: str) -> AbstractOperator:
        if task_id not in self.task_dict:
            raise TaskNotFound(f"DAG {self.dag_id!r} has no task {task_id!r}.")
        return self.task_dict[task_id]

    def set_dependency(self, upstream_task_id: str, downstream_task_id: str) -> None:
        self.get_task(upstream_task_id).set_downstream(self.get_task(downstream_task_id))

    def param(self, name: str, default: Any = NOTSET) -> DagParam:
        return DagParam(self, name, default)

    def topological_sort(self) -> tuple[AbstractOperator, ...]:
        return tuple(graph.topological_order(self.dag_id, self.task_dict))

    def check_cycle(self) -> None:
        self.topological_sort()

    def validate(self) -> None:
        """The checks that need the whole DAG. Airflow makes them once the file has been executed."""
        self.timetable.validate()
        for setup in (each for each in self.task_dict.values() if each.is_setup):
            for child in setup.downstream_list:
                if not child.is_teardown and child.trigger_rule != TriggerRule.ALL_SUCCESS:
                    raise ValueError(f"Task {child.task_id!r} follows a setup, so it must use all_success.")
        self.check_cycle()

    def test(
        self,
        run_after: datetime | None = None,
        logical_date: datetime | str | None = None,
        run_conf: Mapping[str, Any] | None = None,
        *,
        supply: Mapping[str, Any] | None = None,
    ) -> DagRun:
        """Run every task once, here and now.

        `supply` maps task ids to results, or to exceptions, that stand in for running those tasks.
        """
        from taskflow_lab.runtime.dag_run import DagRun

        run = DagRun(self, logical_date=logical_date, run_after=run_after, conf=run_conf, supply=supply)
        return run.run_to_end()

    def to_graphviz(self) -> Digraph:
        from taskflow_lab.views.graph import to_graphviz

        return to_graphviz(self.trace)

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        from taskflow_lab.views.display import mimebundle

        return mimebundle(self)

    def __repr__(self) -> str:
        return f"<DAG: {self.dag_id}>"
