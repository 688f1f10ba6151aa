"""What setups and teardowns add to the trigger rules: they wait for tasks that are not their neighbours."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskflow_lab.authoring.dag import DAG
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.runtime import parents
from taskflow_lab.states import TriggerRule

if TYPE_CHECKING:
    from taskflow_lab.runtime.task_instance import TaskInstance


class SetupScopes:
    """`setups_of[task]` must succeed before it runs. `work_of[teardown]` must be finished before it runs."""

    def __init__(self, dag: DAG) -> None:
        self.setups_of: dict[str, list[AbstractOperator]] = {}
        self.work_of: dict[str, list[AbstractOperator]] = {}
        self.waiting_for: dict[str, list[str]] = {}
        for setup in (task for task in dag.tasks if task.is_setup):
            after = setup.get_flat_relatives()
            teardowns = [task for task in setup.downstream_list if task.is_teardown]
            before = {task.task_id: task.get_flat_relative_ids(upstream=True) for task in teardowns}
            for task in after:
                cleared_by = [teardown for teardown in teardowns if task.task_id in before[teardown.task_id]]
                if not task.is_teardown and (cleared_by or not teardowns):
                    self._add(self.setups_of, task, setup)
                for teardown in cleared_by:
                    self._add(self.work_of, teardown, task)

    def blocked(self, ti: TaskInstance) -> parents.Decision | None:
        """A setup that failed or was skipped decides for everything in its scope."""
        setups = self._needed(self.setups_of, ti)
        return parents.blocked_by(setups, "setup") if setups else None

    def must_wait(self, ti: TaskInstance) -> bool:
        needed = self._needed(self.setups_of, ti) + self._needed(self.work_of, ti)
        return not all(each.is_finished for each in needed)

    def _needed(self, table: dict[str, list[AbstractOperator]], ti: TaskInstance) -> list[TaskInstance]:
        applies = ti.task_id in table and ti.task.trigger_rule != TriggerRule.ALWAYS
        return list(parents.relevant(ti, table[ti.task_id])) if applies else []

    def _add(
        self, table: dict[str, list[AbstractOperator]], task: AbstractOperator, needed: AbstractOperator
    ) -> None:
        if needed.task_id not in task.upstream_task_ids:  # a parent is the trigger rule's business
            table.setdefault(task.task_id, []).append(needed)
            self.waiting_for.setdefault(needed.task_id, []).append(task.task_id)
