"""Tasks that decide, at run time, which of the tasks after them are skipped."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import Any

from taskflow_lab.authoring import graph
from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.authoring.operator import BaseOperator
from taskflow_lab.exceptions import AirflowException, DownstreamTasksSkipped
from taskflow_lab.operators.python import PythonOperator
from taskflow_lab.trace.values import brief

SKIP_KEY = "skipmixin_key"
"""The XCom in which such a task writes down its decision."""


class SkipMixin:
    @staticmethod
    def skip(ti: Any, tasks: Iterable[AbstractOperator]) -> None:
        """Skip `tasks`. Unless there are none, this ends the calling task, which succeeds."""
        if task_ids := [task.task_id for task in tasks]:
            ti.xcom_push(SKIP_KEY, {"skipped": task_ids})
            _end_by_skipping(ti, task_ids)

    @staticmethod
    def skip_all_except(ti: Any, branch_task_ids: Any) -> None:
        """Skip each child that was not chosen, unless a chosen task leads to it."""
        chosen = _chosen_tasks(ti.task, branch_task_ids)
        if children := list(ti.task.downstream_task_ids):
            skipped = _passed_over(ti.task, chosen)
            ti.xcom_push(SKIP_KEY, {"followed": [child for child in children if child not in skipped]})
            _end_by_skipping(ti, [child for child in children if child in skipped])


def _passed_over(branch: AbstractOperator, chosen: list[AbstractOperator]) -> set[str]:
    """The children that are neither chosen nor downstream of a chosen task."""
    chosen_ids = {task.task_id for task in chosen}
    skipped = set(branch.downstream_task_ids) - chosen_ids
    # A chosen child can lead only to a child with a second parent, so the walk is seldom long.
    any_child = not chosen_ids <= branch.downstream_task_ids
    in_doubt = {each for each in skipped if any_child or len(branch.dag.get_task(each).upstream_task_ids) > 1}
    for task in chain.from_iterable(graph.relatives(start, upstream=False) for start in chosen):
        if not in_doubt:
            break
        in_doubt.discard(task.task_id)
        skipped.discard(task.task_id)
    return skipped


def _end_by_skipping(ti: Any, task_ids: list[str]) -> None:
    # In Airflow 3.2.1 an instance with a map index writes its decision down, but nothing acts on it.
    if task_ids and ti.map_index < 0:
        raise DownstreamTasksSkipped(task_ids)


def _chosen_tasks(branch: AbstractOperator, answer: Any) -> list[AbstractOperator]:
    several = isinstance(answer, Iterable) and not isinstance(answer, str)
    chosen = []
    for name in () if answer is None else answer if several else [answer]:
        if isinstance(name, str) and name in branch.dag.task_group_dict:
            chosen += branch.dag.task_group_dict[name].roots
        elif isinstance(name, str) and branch.dag.has_task(name):
            chosen.append(branch.dag.get_task(name))
        else:
            raise AirflowException(
                f"A branch returns the ids of the tasks to follow, and {brief(name)} is not one. "
                f"Its children are {brief(list(branch.downstream_task_ids))}."
            )
    return chosen


class BaseBranchOperator(BaseOperator, SkipMixin):
    def choose_branch(self, context: Context) -> Any:
        """Return a task or group id, several, or None."""
        raise NotImplementedError(f"{self.task_type} has no choose_branch(self, context) method.")

    def execute(self, context: Context) -> Any:
        return self.do_branch(context, self.choose_branch(context))

    @classmethod
    def do_branch(cls, context: Context, branches_to_execute: Any) -> Any:
        cls.skip_all_except(context["ti"], branches_to_execute)
        return branches_to_execute


class BranchPythonOperator(BaseBranchOperator, PythonOperator):
    def choose_branch(self, context: Context) -> Any:
        return self.call_python(context)


class ShortCircuitOperator(PythonOperator, SkipMixin):
    """If the function returns something false, skips everything downstream except teardowns."""

    def __init__(self, *, ignore_downstream_trigger_rules: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ignore_downstream_trigger_rules = ignore_downstream_trigger_rules

    def execute(self, context: Context) -> Any:
        return self.do_short_circuit(context, self.call_python(context))

    @classmethod
    def do_short_circuit(cls, context: Context, condition: Any) -> Any:
        task = context["task"]
        if not condition:
            everything = getattr(task, "ignore_downstream_trigger_rules", True)
            after = task.get_flat_relatives() if everything else task.downstream_list
            cls.skip(context["ti"], [each for each in after if not each.is_teardown])
        return condition
