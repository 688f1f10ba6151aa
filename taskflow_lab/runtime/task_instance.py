"""TaskInstance: one task in one run. The operator describes the work, and this is the attempt at it."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from taskflow_lab.authoring.context import TaskContext
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.runtime import callbacks, retries, supply
from taskflow_lab.runtime.deployment_facts import DeploymentFacts
from taskflow_lab.runtime.hooks import execute_with_hooks
from taskflow_lab.runtime.outcome import Outcome
from taskflow_lab.runtime.output import CapturedOutput
from taskflow_lab.runtime.timeouts import time_out
from taskflow_lab.runtime.xcom_access import XComAccess
from taskflow_lab.states import FINISHED_STATES
from taskflow_lab.states import TaskInstanceState as State
from taskflow_lab.trace.events import Cause, Instance, OutputPrinted, StateChanged
from taskflow_lab.trace.spans import Span, caller_span, function_span

if TYPE_CHECKING:
    from taskflow_lab.runtime.dag_run import DagRun


class TaskInstance(XComAccess, DeploymentFacts):
    state: State | None = None
    cause: Cause | None = None
    error: BaseException | None = None
    try_number = 0
    pokes = 0
    start_date: datetime | None = None
    end_date: datetime | None = None
    not_before: datetime | None = None

    def __init__(self, task: AbstractOperator, dag_run: DagRun, map_index: int = -1) -> None:
        self.task, self.dag_run, self.map_index = task, dag_run, map_index
        self.dag_id, self.task_id, self.run_id = dag_run.dag_id, task.task_id, dag_run.run_id
        self.instance = Instance(task.task_id, map_index)
        self._pushed_keys = {}
        self._at_end: list[Callable[[], Any]] = []

    @property
    def is_finished(self) -> bool:
        return self.state in FINISHED_STATES

    @property
    def max_tries(self) -> int:
        return self.task.retries

    def set_state(self, state: State | None, cause: Cause | None = None, span: Span | None = None) -> None:
        before, self.state, self.cause = self.state, state, cause
        self.record(StateChanged, state, self.try_number, cause, span=span)
        self.dag_run._readiness.note_change(self, before)

    def run(self) -> None:
        """One try, from resolving the arguments to storing the result."""
        self.finish(self.start())

    def start(self, task: AbstractOperator | None = None) -> Outcome:
        """Resolve the arguments and execute. `task` is the operator of a fresh parse, if there was one."""
        self.task = task or self.dag_run.dag.get_task(self.task_id)
        self._count_try()
        self.set_state(State.RUNNING)
        self._clear_xcoms()
        outcome = Outcome(self.dag_run.context_for(self), CapturedOutput(self._record_output))
        outcome.attempt(self._execute)
        return outcome

    def finish(self, outcome: Outcome) -> None:
        """Push the result, settle the state and tell those who are waiting to hear it."""
        if outcome.went_well:
            outcome.attempt(self._store_result)
        self.end_date = self.dag_run.clock.now
        if outcome.went_well:  # still: a result that cannot be stored fails the try
            self.set_state(State.SUCCESS, outcome.cause)
        else:
            retries.settle(self, outcome)
        callbacks.after_try(self, outcome)
        self.dag_run._after_try(self, outcome.tasks_to_skip)

    def _count_try(self) -> None:
        if self.not_before is None or self.pokes == 0:  # a sensor that comes back carries on the same try
            self.try_number += 1
            self.start_date = self.dag_run.clock.now
        self.not_before, self.error, self._at_end = None, None, []

    def _execute(self, outcome: Outcome) -> None:
        context = outcome.context
        context["params"] = self.dag_run.params_for(self.task)  # here, so that a bad param fails the task
        if supply.stood_in(self, outcome):
            return
        task = self.task.prepare_for_execution(context)
        outcome.stage = "executing"
        if task.is_placeholder:
            outcome.cause = Cause("placeholder", task.task_type)
        else:
            outcome.result = execute_with_hooks(task, context)

    def _store_result(self, outcome: Outcome) -> None:
        for action in self._at_end:
            action()
        outcome.stage = "pushing"
        if outcome.error is None and not outcome.is_from("placeholder"):
            self._push_result(outcome.result, self._definition())

    def sleep(self, seconds: float) -> None:
        """Wait on the virtual clock, keeping the worker."""
        clock, limit = self.dag_run.clock, self.task.execution_timeout
        if limit and self.start_date and clock.now + timedelta(seconds=seconds) > self.start_date + limit:
            time_out(limit)
        clock.sleep(seconds)

    def _record_output(self, text: str) -> None:
        self.record(OutputPrinted, text, span=self._line_in_task())

    def _definition(self) -> Span | None:
        return function_span(self.task.python_callable or getattr(type(self.task), "execute", None))

    def _line_in_task(self) -> Span | None:
        inside = TaskContext.get_current() is not None
        return caller_span(stop_at=Outcome.attempt.__code__) if inside else None

    def __repr__(self) -> str:
        return f"<TaskInstance: {self.dag_id}.{self.instance} [{self.state}]>"
