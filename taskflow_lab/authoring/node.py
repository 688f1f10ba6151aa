"""A task as a node of the graph: its id, its DAG, and the edges to its parents and children."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from taskflow_lab.authoring import graph, old_spellings
from taskflow_lab.authoring.context import Context, ParseContext
from taskflow_lab.authoring.dependencies import DependencyMixin, wired_by
from taskflow_lab.authoring.ids import IdSet, validate_key
from taskflow_lab.authoring.operator_settings import CONVERTERS, SETTINGS, OperatorSettings, check_type
from taskflow_lab.authoring.params import ParamsDict
from taskflow_lab.authoring.references import producers_in
from taskflow_lab.authoring.teardown import SetupTeardownMixin
from taskflow_lab.authoring.xcom_arg import PlainXComArg
from taskflow_lab.trace.events import EdgeWired, Event, OperatorCreated
from taskflow_lab.trace.spans import Span, caller_span, function_span
from taskflow_lab.trace.values import briefs, name_of

if TYPE_CHECKING:
    from taskflow_lab.authoring.dag import DAG
    from taskflow_lab.authoring.mapping.expand_input import ExpandInput
    from taskflow_lab.authoring.operator import BaseOperator
    from taskflow_lab.authoring.task_group import TaskGroup

HOW_TO_GIVE_A_DAG = "Make the task inside `with DAG(...):` or a @dag function, or pass it `dag=`."


class AbstractOperator(OperatorSettings, SetupTeardownMixin, DependencyMixin):
    """What a plain operator and a mapped one have in common."""

    task_id: str
    python_callable: Any = None
    expand_input: ExpandInput | None = None
    is_setup = is_teardown = on_failure_fail_dagrun = False
    is_mapped = is_placeholder = False
    task_group: TaskGroup | None = None
    _dag: DAG | None = None
    _span: Span | None = None

    def _take_settings(
        self,
        task_id: str,
        dag: DAG | None,
        task_group: TaskGroup | None,
        arguments: Mapping[str, Any],
        default_args: Mapping[str, Any],
    ) -> dict[str, Any]:
        """Keep the arguments that every operator has, and give back the others."""
        validate_key(task_id)
        self.task_id = task_group.child_id(task_id) if task_group else task_id
        self.task_group = task_group
        self.upstream_task_ids, self.downstream_task_ids = IdSet(), IdSet()
        self._unfiled: list[Event] = []
        defaults = {name: value for name, value in default_args.items() if name in SETTINGS}
        others = old_spellings.modernise(
            defaults | dict(arguments), old_spellings.OPERATOR_ARGUMENTS, self._unfiled.append
        )
        self.params = ParamsDict(dag.params if dag else None)
        for more in others.pop("params", None), default_args.get("params"):
            self.params.merge(more)
        self._settings = {name: others.pop(name) for name in list(others) if name in SETTINGS}
        for name, value in self._settings.items():
            setattr(self, SETTINGS[name], value)
            check_type(name, getattr(self, SETTINGS[name]))
        return others

    def _announce(
        self, dag: DAG | None, operator_class: type[BaseOperator], function: Any, arguments: Mapping[str, Any]
    ) -> None:
        """Record the new operator and register it with its DAG."""
        # `@task` always passes multiple_outputs, which is worth showing only when it is on.
        settings = {
            name: value for name, value in self._settings.items() if value or name != "multiple_outputs"
        }
        created = OperatorCreated(
            self.task_id,
            self.task_type,
            name_of(function) if function else None,
            briefs(arguments),
            briefs(settings),
            self.is_mapped,
            self.is_placeholder,
            function_span(function or operator_class.execute),
            span=self._span,
        )
        if dag:
            self._unfiled.append(created)
            dag.add_task(self)
        else:
            self._record(created)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, CONVERTERS[name](value) if name in CONVERTERS else value)

    def _record(self, event: Event) -> None:
        """A task with no DAG yet keeps its events, and hands them to the DAG that takes it in."""
        if self._dag:
            self._dag.trace.add(event)
            return
        self._unfiled.append(event)
        if parse := ParseContext.get_current():
            parse.trace.add(event)

    @property
    def dag(self) -> DAG:
        if self._dag is None:
            raise RuntimeError(f"Task {self.task_id!r} is in no DAG. {HOW_TO_GIVE_A_DAG}")
        return self._dag

    @dag.setter
    def dag(self, dag: DAG) -> None:
        dag.add_task(self)

    def get_dag(self) -> DAG | None:
        return self._dag

    def has_dag(self) -> bool:
        return self._dag is not None

    @property
    def dag_id(self) -> str:
        return self._dag.dag_id if self._dag else f"adhoc_{self.owner}"

    @property
    def task_type(self) -> str:
        return type(self).__name__

    @property
    def node_id(self) -> str:
        return self.task_id

    @property
    def label(self) -> str:
        """What Airflow's graph shows: the display name, or else the id without its group's prefix."""
        prefix = self.task_group.child_id("") if self.task_group else ""
        return self._task_display_name or self.task_id.removeprefix(prefix)

    @property
    def operator_name(self) -> str:
        return getattr(self, "custom_operator_name", self.task_type)

    @property
    def task_display_name(self) -> str:
        return self._task_display_name or self.task_id

    @property
    def output(self) -> PlainXComArg:
        """A reference to what this task will return."""
        return PlainXComArg(self)

    def iter_arguments(self) -> Iterator[tuple[str, Any]]:
        """What the task works on, by name. XComArgs among these make edges."""
        raise NotImplementedError

    def iter_mutable_arguments(self) -> Iterator[tuple[str, Any]]:
        """The objects that the task keeps a reference to, and that the caller could go on to change."""
        return self.iter_arguments()

    def prepare_for_execution(self, context: Context) -> BaseOperator:
        """A copy for one try to use, with its arguments resolved."""
        raise NotImplementedError

    def _wire_argument(self, name: str, value: Any) -> None:
        for producer, _ in producers_in(value):
            with wired_by("argument", name):
                self._set_relatives([producer], upstream=True)

    @property
    def roots(self) -> list[Self]:
        return [self]

    leaves = roots

    def _set_relatives(self, others: Sequence[Any], upstream: bool) -> None:
        tasks: list[AbstractOperator] = []
        for other in others:
            other.update_relative(self, not upstream)
            tasks += other.leaves if upstream else other.roots
        dag = _shared_dag([self, *tasks])
        how, span = wired_by.stack.items[-1], caller_span()
        for task in tasks:
            parent, child = (task, self) if upstream else (self, task)
            repeated = child.task_id in parent.downstream_task_ids
            parent.downstream_task_ids.add(child.task_id)
            child.upstream_task_ids.add(parent.task_id)
            dag.trace.add(
                EdgeWired(
                    parent.task_id, child.task_id, how.via, how.argument, how.label, repeated, span=span
                )
            )

    def get_direct_relative_ids(self, upstream: bool = False) -> IdSet:
        return self.upstream_task_ids if upstream else self.downstream_task_ids

    def get_direct_relatives(self, upstream: bool = False) -> list[AbstractOperator]:
        return [self.dag.task_dict[task_id] for task_id in self.get_direct_relative_ids(upstream)]

    def get_flat_relatives(self, upstream: bool = False) -> list[AbstractOperator]:
        """All ancestors, or all descendants."""
        return list(graph.relatives(self, upstream))

    def get_flat_relative_ids(self, *, upstream: bool = False) -> IdSet:
        return IdSet(task.task_id for task in graph.relatives(self, upstream))

    @property
    def upstream_list(self) -> list[AbstractOperator]:
        return self.get_direct_relatives(upstream=True)

    @property
    def downstream_list(self) -> list[AbstractOperator]:
        return self.get_direct_relatives(upstream=False)

    @property
    def mapped_group(self) -> TaskGroup | None:
        """The expanded group that this task is in, if any."""
        return self.task_group.mapped_group if self.task_group else None

    @property
    def expands_over(self) -> ExpandInput | None:
        """What decides how many instances the task gets: its own `expand`, or its group's."""
        return self.expand_input or (self.mapped_group.expand_input if self.mapped_group else None)

    def __repr__(self) -> str:
        return f"<Task({self.task_type}): {getattr(self, 'task_id', '?')}>"


def _shared_dag(tasks: Sequence[AbstractOperator]) -> DAG:
    """An edge needs one DAG. A task that has none joins that of the others."""
    dags = list(dict.fromkeys(task._dag for task in tasks if task._dag))
    if len(dags) > 1:
        raise RuntimeError(f"An edge cannot join tasks of two DAGs: {dags[0].dag_id} and {dags[1].dag_id}.")
    if not dags:
        names = " and ".join(repr(task.task_id) for task in tasks[:2])
        raise ValueError(f"An edge needs a DAG, and there is none for {names}. {HOW_TO_GIVE_A_DAG}")
    for task in tasks:
        dags[0].add_task(task)
    return dags[0]
