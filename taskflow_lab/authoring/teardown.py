"""Setup and teardown: tasks that make something for other tasks, and clear it away whatever happens."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, Literal, Self

from taskflow_lab.authoring.context import SetupTeardownContext
from taskflow_lab.authoring.dependencies import as_sequence, wired_by
from taskflow_lab.exceptions import AirflowException
from taskflow_lab.states import TriggerRule
from taskflow_lab.trace.events import TaskMarked
from taskflow_lab.trace.spans import caller_span

if TYPE_CHECKING:
    from taskflow_lab.authoring.node import AbstractOperator


class SetupTeardownMixin:
    """For a task, or an XComArg standing for one."""

    if TYPE_CHECKING:

        @property
        def roots(self) -> Sequence[AbstractOperator]: ...

    def as_setup(self) -> Self:
        for task in self.roots:
            mark(task, "setup")
        return self

    def as_teardown(self, *, setups: Any = None, on_failure_fail_dagrun: bool | None = None) -> Self:
        for task in self.roots:
            mark(task, "teardown")
            if on_failure_fail_dagrun is not None:
                task.on_failure_fail_dagrun = on_failure_fail_dagrun
            with wired_by("as_teardown"):
                for setup_task in () if setups is None else as_sequence(setups):
                    setup_task.as_setup().set_downstream(task)
        return self

    def __enter__(self) -> SetupTeardownBlock:
        block = SetupTeardownBlock(self.roots[0])
        SetupTeardownContext.push(block)
        return block

    def __exit__(self, error_type: object, *error: object) -> None:
        block = SetupTeardownContext.pop()
        if error_type is None:
            block.close(SetupTeardownContext.get_current())


def mark(task: AbstractOperator, role: Literal["setup", "teardown"]) -> None:
    if task.is_teardown if role == "setup" else task.is_setup:
        raise ValueError(f"Task {task.task_id!r} cannot be both a setup and a teardown.")
    if role == "setup":
        task.is_setup = True
    else:
        task.is_teardown, task.trigger_rule = True, TriggerRule.ALL_DONE_SETUP_SUCCESS
    task._record(TaskMarked(task.task_id, role, span=caller_span()))


class SetupTeardownBlock:
    """`with teardown_task:` puts the tasks made in the block between that teardown and its setups."""

    def __init__(self, task: AbstractOperator) -> None:
        if not (task.is_setup or task.is_teardown):
            raise AirflowException(f"`with` needs a setup or teardown task, and {task.task_id!r} is neither.")
        self.setups = [task] if task.is_setup else [t for t in task.upstream_list if t.is_setup]
        self.teardowns = [task] if task.is_teardown else [t for t in task.downstream_list if t.is_teardown]
        self.collecting = True
        self._tasks: list[AbstractOperator] = []

    def add_task(self, task: Any) -> None:
        """Count in a task that was made before the block."""
        self._tasks += task.roots

    def close(self, outer: SetupTeardownBlock | None) -> None:
        work = [task for task in self._tasks if not (task.is_setup or task.is_teardown)]
        with wired_by("with"):
            for last in [task for task in work if not task.downstream_task_ids] or work[-1:]:
                last.set_downstream(self.teardowns)
            for first in [task for task in work if not task.upstream_task_ids] or work[:1]:
                first.set_upstream(self.setups)
            if outer:
                for task in self.teardowns:
                    task.set_downstream(outer.teardowns)
                for task in self.setups:
                    task.set_upstream(outer.setups)
                # Airflow stops collecting for the outer block once an inner one has ended.
                outer.collecting = False


def setup(function: Callable[..., Any]) -> Any:
    """Like `@task`, for a task that prepares something which a teardown will remove."""
    return _with_role(function, "setup")


def teardown(function: Callable[..., Any] | None = None, *, on_failure_fail_dagrun: bool = False) -> Any:
    """Like `@task`, for a task that runs even after failures and does not decide the run's state."""
    if function is None:
        return lambda function: teardown(function, on_failure_fail_dagrun=on_failure_fail_dagrun)
    decorator = _with_role(function, "teardown")
    decorator.kwargs["on_failure_fail_dagrun"] = on_failure_fail_dagrun
    return decorator


def _with_role(function: Any, role: Literal["setup", "teardown"]) -> Any:
    from taskflow_lab.authoring.decorator import _TaskDecorator, task

    decorator = task(function) if isinstance(function, FunctionType) else function
    if not isinstance(decorator, _TaskDecorator):
        raise AirflowException(f"@{role} goes on a function or a @task. A task group cannot be a {role}.")
    decorator.role = role
    return decorator
