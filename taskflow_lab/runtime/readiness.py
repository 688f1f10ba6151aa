"""The scheduler's question: which instances can run now, and which never will?

It is asked in rounds, and only of instances whose parents have changed, so a run's cost grows with its
edges. A state that is set during one round reaches the children in the next, as it does in Airflow.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.runtime import fan_out, parents
from taskflow_lab.runtime.setup_scopes import SetupScopes
from taskflow_lab.runtime.trigger_rules import Tally, judge
from taskflow_lab.states import FINISHED_STATES
from taskflow_lab.states import TaskInstanceState as State
from taskflow_lab.trace.events import Cause

if TYPE_CHECKING:
    from taskflow_lab.runtime.dag_run import DagRun
    from taskflow_lab.runtime.task_instance import TaskInstance


class Readiness:
    def __init__(self, run: DagRun) -> None:
        self._run, self._tasks = run, run.dag.task_dict
        self._scopes = SetupScopes(run.dag)
        self._changes: list[tuple[TaskInstance, State | None, State | None]] = []
        self._to_judge: dict[TaskInstance, None] = {}
        self._tallies = {task_id: Tally() for task_id in self._tasks}
        for task in self._tasks.values():
            instances = run._instances_of(task.task_id)
            self._to_judge |= dict.fromkeys(instances)
            for state in [ti.state for ti in instances] or [None]:  # a left-out parent never finishes
                self.tell_children(task, state, +1)

    @property
    def has_news(self) -> bool:
        return bool(self._changes or self._to_judge)

    def note_change(self, ti: TaskInstance, before: State | None) -> None:
        if ti.task_id in self._tasks and (ti.is_finished or before in FINISHED_STATES):
            self._changes.append((ti, before, ti.state))

    def next_round(self) -> list[TaskInstance]:
        """Settle every instance that can be settled, and return those that are now scheduled."""
        self._take_in_changes()
        queue, self._to_judge = list(self._to_judge), {}
        if any(ti.task.expands_over for ti in queue):
            # Only mapped tasks see what was settled earlier in the same round, and Airflow goes by id.
            queue.sort(key=lambda ti: ti.instance)
        ready: list[TaskInstance] = []
        for ti in queue:
            if ti.state is not None or not self._run._holds(ti) or not (decision := self._decide(ti)):
                continue
            if decision[0] is State.SCHEDULED and ti.map_index < 0 and ti.task.expands_over:
                queue += fan_out.expand(ti)
                continue
            ti.set_state(*decision)
            if ti.task.mapped_group:
                queue += fan_out.expand_skipped_join(ti)
            if ti.state is State.SCHEDULED:
                ready.append(ti)
        return ready

    def _take_in_changes(self) -> None:
        changes, self._changes = self._changes, []
        affected: dict[str, None] = {}
        twins: dict[TaskInstance, None] = {}
        for ti, before, after in changes:
            task = self._tasks[ti.task_id]
            self.tell_children(task, before, -1)
            self.tell_children(task, after, +1)
            for task_id in *task.downstream_task_ids, *self._scopes.waiting_for.get(ti.task_id, ()):
                twin = self._run.get_task_instance(task_id, ti.map_index)
                if twin and ti.map_index >= 0 and parents.paired(self._tasks[task_id], task):
                    twins[twin] = None
                else:
                    affected[task_id] = None
        for task_id in affected:
            self._to_judge |= dict.fromkeys(self._run._instances_of(task_id))
        self._to_judge |= twins

    def tell_children(self, task: AbstractOperator, state: State | None, times: int) -> None:
        for child_id in task.downstream_task_ids:
            self._tallies[child_id].count(state, task.is_setup, times)

    def _decide(self, ti: TaskInstance) -> parents.Decision | None:
        """None means that it must go on waiting."""
        task = self._tasks[ti.task_id]
        if cause := self._run._passed_over.get(ti.task_id):
            return State.SKIPPED, cause
        if task.expands_over and (blocked := fan_out.without_input(ti, task.expands_over)):
            return blocked
        if not task.upstream_task_ids:
            return State.SCHEDULED, Cause("no_parents")
        if blocked := self._scopes.blocked(ti):
            return blocked
        upstream = (self._tasks[task_id] for task_id in task.upstream_task_ids)
        tally = self._tallies[ti.task_id]
        if task.mapped_group:
            tally = parents.tally_of(parents.relevant(ti, task.upstream_list))
        verdict = judge(task.trigger_rule, tally)
        if verdict is None or (verdict.state is State.SCHEDULED and self._scopes.must_wait(ti)):
            return None
        rule = Cause("rule", task.trigger_rule.value)
        return parents.decision(verdict, rule, parents.relevant(ti, upstream), tally)
