"""The scheduler's question: which instances can run now, and which never will?

It is asked in rounds, and only of instances whose parents have changed, so a run's cost grows with its
edges. A state that is set during one round reaches the children in the next, as it does in Airflow.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from taskflow_lab.authoring.mapping.expand_input import check_instance_count
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.exceptions import LimitError
from taskflow_lab.runtime import expansion
from taskflow_lab.runtime.setup_scopes import SetupScopes
from taskflow_lab.runtime.trigger_rules import RUN, Tally, Verdict, judge
from taskflow_lab.states import FINISHED_STATES, TriggerRule
from taskflow_lab.states import TaskInstanceState as State
from taskflow_lab.trace.events import Cause

if TYPE_CHECKING:
    from taskflow_lab.runtime.dag_run import DagRun
    from taskflow_lab.runtime.task_instance import TaskInstance

Decision = tuple[State, Cause]
_NAMED_IN_A_CAUSE = 5
_FAST_RULES = (TriggerRule.ONE_SUCCESS, TriggerRule.ONE_FAILED, TriggerRule.ONE_DONE)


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
                self._tell_children(task, state, +1)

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
        ready: list[TaskInstance] = []
        for ti in queue:
            if ti.state is not None or not self._run._holds(ti) or not (decision := self._decide(ti)):
                continue
            if decision[0] is State.SCHEDULED and ti.map_index < 0 and ti.task.expands_over:
                queue += self._expand(ti)
                continue
            ti.set_state(*decision)
            if ti.task.mapped_group and ti.task.trigger_rule == TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS:
                queue += self._expand_after_all(ti)
            if ti.state is State.SCHEDULED:
                ready.append(ti)
        return ready

    def _take_in_changes(self) -> None:
        changes, self._changes = self._changes, []
        affected: dict[str, None] = {}
        twins: dict[TaskInstance, None] = {}
        for ti, before, after in changes:
            task = self._tasks[ti.task_id]
            self._tell_children(task, before, -1)
            self._tell_children(task, after, +1)
            for task_id in *task.downstream_task_ids, *self._scopes.waiting_for.get(ti.task_id, ()):
                twin = self._run.get_task_instance(task_id, ti.map_index)
                if twin and ti.map_index >= 0 and _paired(self._tasks[task_id], task):
                    twins[twin] = None
                else:
                    affected[task_id] = None
        for task_id in affected:
            self._to_judge |= dict.fromkeys(self._run._instances_of(task_id))
        self._to_judge |= twins

    def _tell_children(self, task: AbstractOperator, state: State | None, times: int) -> None:
        for child_id in task.downstream_task_ids:
            self._tallies[child_id].count(state, task.is_setup, times)

    def _decide(self, ti: TaskInstance) -> Decision | None:
        task = self._tasks[ti.task_id]
        if cause := self._run._passed_over.get(ti.task_id):
            return State.SKIPPED, cause
        if task.expands_over and (blocked := self._without_input(task)):
            return blocked
        if not task.upstream_task_ids:
            return State.SCHEDULED, Cause("no_parents")
        setups = list(self._relevant(ti, self._scopes.setups_of.get(ti.task_id, ())))
        setups_say = RUN
        if setups and task.trigger_rule != TriggerRule.ALWAYS:
            setups_say = judge(TriggerRule.ALL_SUCCESS, _tally(setups))  # type: ignore[assignment]
            if setups_say and setups_say != RUN:
                return _decision(setups_say, "setup", "", setups, _tally(setups))
        parents = self._relevant(ti, (self._tasks[task_id] for task_id in task.upstream_task_ids))
        tally = self._tallies[ti.task_id]
        if task.mapped_group:
            parents = iter(listed := list(parents))
            tally = _tally(listed)
        verdict = judge(task.trigger_rule, tally)
        if verdict is None or (
            verdict.state is State.SCHEDULED and not (setups_say and self._work_is_done(ti))
        ):
            return None
        return _decision(verdict, "rule", task.trigger_rule.value, parents, tally)

    def _work_is_done(self, teardown: TaskInstance) -> bool:
        return all(
            ti.is_finished for ti in self._relevant(teardown, self._scopes.work_of.get(teardown.task_id, ()))
        )

    def _relevant(self, ti: TaskInstance, others: Iterable[AbstractOperator]) -> Iterator[TaskInstance]:
        """All instances of `others`, except that inside an expanded group each index minds its own."""
        for other in others:
            if _paired(self._tasks[ti.task_id], other):
                found = (
                    self._run.get_task_instance(other.task_id, index) for index in {-1: 0, ti.map_index: 0}
                )
                yield from (each for each in found if each)
            else:
                yield from self._run._task_instances.get(other.task_id, {}).values()

    def _without_input(self, task: AbstractOperator) -> Decision | None:
        """Whatever its rule, a task cannot expand over the result of one that failed or was skipped."""
        assert task.expands_over
        found = (self._run.get_task_instance(producer.task_id) for producer in task.expands_over.producers)
        producers = [ti for ti in found if ti]
        verdict = judge(TriggerRule.ALL_SUCCESS, _tally(producers))
        return (
            _decision(verdict, "map_input", "", producers, _tally(producers))
            if verdict and verdict != RUN
            else None
        )

    def _expand(self, ti: TaskInstance) -> list[TaskInstance]:
        task = self._tasks[ti.task_id]
        count = expansion.instance_count(self._run, task)
        if not count:
            ti.set_state(
                *(
                    (State.SKIPPED, Cause("map_empty"))
                    if count == 0
                    else (State.UPSTREAM_FAILED, Cause("map_input"))
                )
            )
            return []
        try:
            check_instance_count(count)
        except LimitError as error:
            ti.error = error
            ti.set_state(State.FAILED, Cause("raised", f"LimitError: {error}"))
            return []
        self._tell_children(task, None, count - 1)
        siblings = [child for child in task.downstream_list if _paired(child, task)]
        waiting = [each for child in siblings for each in self._run._instances_of(child.task_id)]
        return self._run._expand(ti, count) + waiting

    def _expand_after_all(self, ti: TaskInstance) -> list[TaskInstance]:
        """A quirk of 3.2.1. Before expansion a join in a group counts no parents, so "all" were skipped.

        It is skipped, which its children see, but is expanded anyway. The first instance to run removes it.
        """
        first = self._run.get_task_instance(ti.task_id)
        if first and first.state is State.SKIPPED and ti.state is State.SCHEDULED:
            first.set_state(State.REMOVED, Cause("stopped", "Airflow put numbered instances in its place"))
        if ti is not first or ti.state is not State.SKIPPED or not ti.cause or ti.cause.kind != "rule":
            return []
        count = expansion.instance_count(self._run, ti.task) or 0
        self._tell_children(ti.task, None, count)
        return [self._run._add_instance(ti.task, index) for index in range(count)]


def _paired(task: AbstractOperator, other: AbstractOperator) -> bool:
    """Whether index i of `task` looks only at index i of `other`. The "one_" rules look at all indexes."""
    group = task.mapped_group
    if group is None or group is not other.mapped_group:
        return False
    return not (task.trigger_rule in _FAST_RULES and task.task_group is group)


def _tally(instances: Iterable[TaskInstance]) -> Tally:
    tally = Tally()
    for ti in instances:
        tally.count(ti.state, ti.task.is_setup)
    return tally


def _decision(
    verdict: Verdict, kind: str, detail: str, others: Iterable[TaskInstance], tally: Tally
) -> Decision:
    deciding = ((ti.instance, ti.state) for ti in others if ti.state in verdict.because_of)
    count = sum(number for state, number in tally.ended.items() if state in verdict.because_of)
    return verdict.state, Cause(kind, detail, tuple(islice(deciding, min(count, _NAMED_IN_A_CAUSE))), count)
