"""Which instances an instance waits for, and how to name the ones that decided its state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.runtime.trigger_rules import RUN, Tally, Verdict, judge
from taskflow_lab.states import TaskInstanceState as State
from taskflow_lab.states import TriggerRule
from taskflow_lab.trace.events import Cause

if TYPE_CHECKING:
    from taskflow_lab.runtime.task_instance import TaskInstance

Decision = tuple[State, Cause]
_NAMED_IN_A_CAUSE = 5
_EAGER_RULES = (TriggerRule.ONE_SUCCESS, TriggerRule.ONE_FAILED, TriggerRule.ONE_DONE)


def paired(task: AbstractOperator, other: AbstractOperator) -> bool:
    """Whether index i of `task` looks only at index i of `other`. The "one_" rules look at all indexes."""
    group = task.mapped_group
    if group is None or group is not other.mapped_group:
        return False
    return not (task.trigger_rule in _EAGER_RULES and task.task_group is group)


def relevant(ti: TaskInstance, others: Iterable[AbstractOperator]) -> Iterator[TaskInstance]:
    """All instances of `others`, except that inside an expanded group each index minds its own."""
    task = ti.dag_run.dag.task_dict[ti.task_id]
    for other in others:
        instances = ti.dag_run._task_instances.get(other.task_id, {})
        indexes = dict.fromkeys((-1, ti.map_index)) if paired(task, other) else instances
        yield from (instances[index] for index in indexes if index in instances)


def tally_of(instances: Iterable[TaskInstance]) -> Tally:
    tally = Tally()
    for ti in instances:
        tally.count(ti.state, ti.task.is_setup)
    return tally


def decision(verdict: Verdict, cause: Cause, others: Iterable[TaskInstance], tally: Tally) -> Decision:
    count = sum(tally.ended[state] for state in verdict.because_of)
    deciding = ((ti.instance, ti.state) for ti in others if ti.state in verdict.because_of)
    by = tuple(islice(deciding, min(count, _NAMED_IN_A_CAUSE)))
    return verdict.state, Cause(cause.kind, cause.detail, by, count)


def blocked_by(needed: list[TaskInstance], kind: str) -> Decision | None:
    """For instances that must all succeed whatever the trigger rule says: what follows if one did not."""
    tally = tally_of(needed)
    verdict = judge(TriggerRule.ALL_SUCCESS, tally)
    return None if verdict is None or verdict is RUN else decision(verdict, Cause(kind), needed, tally)
