"""How one task's end reaches past the trigger rules: a branch's choice, and `fail_fast`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from taskflow_lab.operators.branch import SKIP_KEY
from taskflow_lab.states import TaskInstanceState as State
from taskflow_lab.trace.events import Cause

if TYPE_CHECKING:
    from taskflow_lab.runtime.task_instance import TaskInstance

_TOO_LATE_TO_SKIP = (State.RUNNING, State.SUCCESS, State.FAILED, State.SKIPPED)


def spread(ti: TaskInstance, skipped: Sequence[str]) -> None:
    run = ti.dag_run
    if SKIP_KEY in ti._pushed_keys and ti.is_finished and ti.map_index < 0:
        cause = Cause("branch", ti.task.task_type, ((ti.instance, ti.state),), 1)
        _skip([each for task_id in skipped if (each := run.get_task_instance(task_id))], cause)
        _remember_choice(ti, cause)
    if ti.state is State.FAILED and run.dag.fail_fast:
        others = [each for each in run.get_task_instances() if not each.task.is_teardown]
        _skip(others, Cause("fail_fast", "", ((ti.instance, ti.state),), 1))


def _skip(instances: Sequence[TaskInstance], cause: Cause) -> None:
    for ti in instances:
        if ti.state not in _TOO_LATE_TO_SKIP:
            ti.set_state(State.SKIPPED, cause)


def _remember_choice(ti: TaskInstance, cause: Cause) -> None:
    """Mapped children have no single instance to skip, so each looks the choice up when its turn comes."""
    run = ti.dag_run
    row = run.xcom._get(ti.dag_id, ti.run_id, ti.task_id, ti.map_index, SKIP_KEY)
    choice = row.value if row else {}
    followed, skipped = set(choice.get("followed", ())), set(choice.get("skipped", ()))
    for child in ti.task.downstream_task_ids:
        if child in skipped or ("followed" in choice and child not in followed):
            run._passed_over[child] = cause
