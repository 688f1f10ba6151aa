"""What is current: the open DAG and group, the file being parsed, the task that is running."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, TypeVar

from taskflow_lab.trace import Trace
from taskflow_lab.trace.events import Event

if TYPE_CHECKING:
    from taskflow_lab.authoring.dag import DAG
    from taskflow_lab.authoring.task_group import TaskGroup
    from taskflow_lab.authoring.teardown import SetupTeardownBlock

T = TypeVar("T")

Context = dict[str, Any]
"""What a running task is told about itself: `ti`, `ds`, `params` and the rest."""


class ContextStack(Generic[T]):
    """A stack, so that the outer block is current again when an inner one ends."""

    def __init__(self) -> None:
        self.items: list[T] = []

    def push(self, item: T) -> None:
        self.items.append(item)

    def pop(self) -> T:
        return self.items.pop()

    def get_current(self) -> T | None:
        return self.items[-1] if self.items else None


class Parse:
    """One execution of a DAG file: the DAGs it began and finished, and what it did outside them."""

    def __init__(self) -> None:
        self.started: list[DAG] = []
        self.left: list[DAG] = []
        self.trace = Trace()


DagContext: ContextStack[DAG] = ContextStack()
TaskGroupContext: ContextStack[TaskGroup] = ContextStack()
SetupTeardownContext: ContextStack[SetupTeardownBlock] = ContextStack()
ParseContext: ContextStack[Parse] = ContextStack()
TaskContext: ContextStack[Context] = ContextStack()
_STACKS: tuple[ContextStack[Any], ...] = (
    DagContext,
    TaskGroupContext,
    SetupTeardownContext,
    ParseContext,
    TaskContext,
)


class alone_in(Generic[T]):
    """Parse a file or run a task as its own process would: seeing no open block, and leaving none."""

    def __init__(self, stack: ContextStack[T], item: T) -> None:
        self._stack, self._item = stack, item

    def __enter__(self) -> T:
        self._saved = [(each, each.items) for each in _STACKS]
        for each in _STACKS:
            each.items = []
        self._stack.push(self._item)
        return self._item

    def __exit__(self, *error: object) -> None:
        for each, items in self._saved:
            each.items = items


def get_current_context() -> Context:
    """The running task's context, from any function that the task calls."""
    context = TaskContext.get_current()
    if context is None:
        raise RuntimeError("There is no context, because no task is running. Ask from inside a task's body.")
    return context


def home_for(dag: DAG | None, group: TaskGroup | None) -> tuple[DAG | None, TaskGroup | None]:
    """The DAG and group that a new task joins: those it was given, or else the open ones."""
    dag = dag or (group.dag if group else DagContext.get_current())
    if dag is None or group is not None:
        return dag, group
    open_group = TaskGroupContext.get_current()
    return dag, open_group if open_group and open_group.dag is dag else dag.task_group


def record(event: Event) -> None:
    """File an event that belongs to no task: with the open DAG, or else with the file being parsed."""
    owner = DagContext.get_current() or ParseContext.get_current()
    if owner:
        owner.trace.add(event)
