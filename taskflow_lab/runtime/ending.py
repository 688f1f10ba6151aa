"""How a run ends. Only the leaves of the graph decide whether it succeeded."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskflow_lab.authoring.dag import DAG
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.runtime import callbacks
from taskflow_lab.runtime.output import CapturedOutput, logs_to_stdout
from taskflow_lab.states import FAILED_STATES, DagRunState
from taskflow_lab.states import TaskInstanceState as State
from taskflow_lab.trace.events import Cause, Instance, RunFinished

if TYPE_CHECKING:
    from taskflow_lab.runtime.dag_run import DagRun


def deciding_tasks(dag: DAG, taking_part: set[str] | None = None) -> list[str]:
    """The leaves, looking through teardowns: a clean-up that went well must not hide a failure."""

    def counts(task: AbstractOperator) -> bool:
        in_run = taking_part is None or task.task_id in taking_part
        return in_run and (not task.is_teardown or task.on_failure_fail_dagrun)

    leaves = [task for task in dag.tasks if counts(task) and not any(map(counts, task.downstream_list))]
    return [task.task_id for task in leaves or dag.leaves]


def end(run: DagRun) -> None:
    leaves = deciding_tasks(run.dag, set(run._task_instances))
    stuck = dict.fromkeys(ti.task_id for ti in run.get_task_instances() if not ti.is_finished)
    failed = stuck or any(ti.state in FAILED_STATES for leaf in leaves for ti in run._instances_of(leaf))
    run.state, run.end_date = DagRunState.FAILED if failed else DagRunState.SUCCESS, run.clock.now
    kind = "on_failure_callback" if failed else "on_success_callback"
    if getattr(run.dag, kind):
        instances = run.get_task_instances()
        context = run.context_for(instances[-1]) if instances else run._context | {"dag": run.dag}
        context["params"] = run.dag.params.dump() | run.conf
        context["reason"] = "task_failure" if failed else "success"
        with CapturedOutput(lambda text: None), logs_to_stdout():
            callbacks.fire(run.dag, kind, context, Instance(""))
    run.trace.add(RunFinished(run.state, tuple(leaves), tuple(stuck)))


def interrupt(run: DagRun, error: KeyboardInterrupt) -> None:
    """Ctrl-C goes on to stop the cell or program, so the run is left where it can still be found."""
    for ti in run.get_task_instances([State.RUNNING]):
        ti.set_state(State.FAILED, Cause("stopped", "it was interrupted"))
    if not run.is_finished:
        run.state, run.end_date = DagRunState.FAILED, run.clock.now
        run.trace.add(RunFinished(run.state, (), interrupted=True))
    run.dag.interrupted_run = run
    error.add_note("The run so far is kept as the DAG's `interrupted_run`. lab.replay(...) shows it.")
