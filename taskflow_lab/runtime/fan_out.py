"""The moment when a mapped task's one waiting instance becomes many."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskflow_lab.authoring.mapping.expand_input import ExpandInput, check_instance_count
from taskflow_lab.exceptions import LimitError
from taskflow_lab.runtime import parents
from taskflow_lab.runtime.expansion import instance_count
from taskflow_lab.states import TaskInstanceState as State
from taskflow_lab.states import TriggerRule
from taskflow_lab.trace.events import Cause, InstanceAdded, TaskExpanded

if TYPE_CHECKING:
    from taskflow_lab.runtime.task_instance import TaskInstance


def without_input(ti: TaskInstance, expand_input: ExpandInput) -> parents.Decision | None:
    """Whatever its rule, a task cannot expand over the result of one that failed or was skipped."""
    producers = (ti.dag_run.get_task_instance(task.task_id) for task in expand_input.producers)
    return parents.blocked_by([each for each in producers if each], "map_input")


def expand(ti: TaskInstance) -> list[TaskInstance]:
    """Replace `ti` by numbered instances. Returns the instances that are now worth judging."""
    run = ti.dag_run
    task = run.dag.task_dict[ti.task_id]
    count = instance_count(run, task)
    if count is None:
        ti.set_state(State.UPSTREAM_FAILED, Cause("map_input"))
    elif count == 0:
        ti.set_state(State.SKIPPED, Cause("map_empty"))
    elif not _refused(ti, count):
        run._task_instances[ti.task_id] = {index: type(ti)(task, run, index) for index in range(count)}
        run.trace.add(TaskExpanded(ti.task_id, count, span=task._span))
        run._readiness.tell_children(task, None, count - 1)
        affected = [task, *(child for child in task.downstream_list if parents.paired(child, task))]
        return [each for other in affected for each in run._instances_of(other.task_id)]
    return []


def _refused(ti: TaskInstance, count: int) -> bool:
    try:
        check_instance_count(count)
    except LimitError as error:
        ti.error = error
        ti.set_state(State.FAILED, Cause("raised", f"LimitError: {error}"))
    return ti.is_finished


def expand_skipped_join(ti: TaskInstance) -> list[TaskInstance]:
    """A quirk of 3.2.1. Before expansion a join in a group counts no parents, so "all" were skipped.

    It is skipped, which its children see, but is expanded anyway. The first instance to run removes it.
    """
    run, task = ti.dag_run, ti.task
    first = run.get_task_instance(ti.task_id)
    if (
        task.trigger_rule != TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS
        or not first
        or first.state != State.SKIPPED
    ):
        return []
    if ti.state is State.SCHEDULED:
        first.set_state(State.REMOVED, Cause("stopped", "Airflow put numbered instances in its place"))
    if ti is not first or not ti.cause or ti.cause.kind != "rule":
        return []
    added = [type(ti)(task, run, index) for index in range(instance_count(run, task) or 0)]
    for each in added:
        run._task_instances[ti.task_id][each.map_index] = each
        each.record(InstanceAdded)
    run._readiness.tell_children(task, None, len(added))
    return added
