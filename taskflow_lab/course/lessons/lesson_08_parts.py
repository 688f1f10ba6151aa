"""Lesson 08: our version of each part of the micro-framework, and how to try a learner's part among ours.

A learner's class finds the other classes by name, in the notebook's globals. So it is judged on its own by
binding those names to our versions for as long as the check takes.
"""

import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from taskflow_lab.course import Wrong, expect
from taskflow_lab.course.programs import tidy
from taskflow_lab.trace.errors import report
from taskflow_lab.trace.values import brief

SOLUTIONS = {
    "DAG": """
        class DAG:
            current = None

            def __init__(self, dag_id):
                self.dag_id = dag_id
                self.task_dict = {}

            def add_task(self, operator):
                self.task_dict[operator.task_id] = operator

            def __enter__(self):
                DAG.current = self
                return self

            def __exit__(self, *error):
                DAG.current = None
    """,
    "XComStore": """
        class XComStore:
            def __init__(self):
                self.rows = {}

            def push(self, dag_id, task_id, value, key="return_value"):
                self.rows[dag_id, task_id, key] = value

            def pull(self, dag_id, task_id, key="return_value"):
                return self.rows.get((dag_id, task_id, key))

            def has(self, dag_id, task_id, key="return_value"):
                return (dag_id, task_id, key) in self.rows
    """,
    "XComArg": """
        class XComArg:
            def __init__(self, operator):
                self.operator = operator

            def resolve(self, store):
                return store.pull(self.operator.dag.dag_id, self.operator.task_id)
    """,
    "BaseOperator": """
        class BaseOperator:
            def __init__(self, task_id, python_callable, args, kwargs):
                self.task_id = task_id
                self.python_callable = python_callable
                self.args = args
                self.kwargs = kwargs
                self.upstream_task_ids = set()
                self.downstream_task_ids = set()
                for value in [*args, *kwargs.values()]:
                    if isinstance(value, XComArg):
                        self.set_upstream(value.operator)
                self.dag = DAG.current
                self.dag.add_task(self)

            def set_upstream(self, other):
                self.upstream_task_ids.add(other.task_id)
                other.downstream_task_ids.add(self.task_id)

            def execute(self, store):
                def resolved(value):
                    return value.resolve(store) if isinstance(value, XComArg) else value

                args = [resolved(value) for value in self.args]
                kwargs = {name: resolved(value) for name, value in self.kwargs.items()}
                return self.python_callable(*args, **kwargs)
    """,
    "TaskInstance": """
        class TaskInstance:
            def __init__(self, operator, store):
                self.operator = operator
                self.store = store
                self.state = None

            def run(self):
                self.state = "running"
                try:
                    result = self.operator.execute(self.store)
                except Exception:
                    self.state = "failed"
                    raise
                self.store.push(self.operator.dag.dag_id, self.operator.task_id, result)
                self.state = "success"
    """,
    "LinearTaskRunner": """
        class LinearTaskRunner:
            def __init__(self, dag, xcom_store):
                self.dag = dag
                self.xcom_store = xcom_store

            def run(self, operator):
                if not self.xcom_store.has(self.dag.dag_id, operator.task_id):
                    for task_id in sorted(operator.upstream_task_ids):
                        self.run(self.dag.task_dict[task_id])
                    TaskInstance(operator, self.xcom_store).run()
                return self.xcom_store.pull(self.dag.dag_id, operator.task_id)
    """,
    "_TaskDecorator": """
        class _TaskDecorator:
            def __init__(self, function):
                self.function = function

            def __call__(self, *args, **kwargs):
                operator = BaseOperator(self.function.__name__, self.function, args, kwargs)
                return XComArg(operator)
    """,
    "TaskDecoratorCollection": """
        class TaskDecoratorCollection:
            def __call__(self, function):
                return _TaskDecorator(function)


        task = TaskDecoratorCollection()
    """,
    "dag": """
        def dag(function):
            def factory():
                with DAG(function.__name__) as new_dag:
                    function()
                return new_dag

            return factory
    """,
}
FRAMEWORK = "\n\n\n".join(tidy(source) for source in SOLUTIONS.values())
_OUR_FILE = "<our parts>"


def assembled(yours: Mapping[str, Any]) -> dict[str, Any]:
    """A whole framework by name: the given parts, and new ones of ours for the rest."""
    names: dict[str, Any] = {}
    exec(compile(FRAMEWORK, _OUR_FILE, "exec"), names)
    names.update(yours)
    return {name: names[name] for name in (*SOLUTIONS, "task")}


@contextmanager
def rebound(code: Iterable[Any], names: Mapping[str, Any]) -> Iterator[None]:
    """Give `names` other meanings wherever these functions and classes were defined."""
    members = [
        member for each in code for member in (vars(each).values() if inspect.isclass(each) else [each])
    ]
    homes = {id(each.__globals__): each.__globals__ for each in members if inspect.isfunction(each)}.values()
    saved = [(home, {name: home[name] for name in names if name in home}) for home in homes]
    try:
        for home in homes:
            home.update(names)
        yield
    finally:
        for home, before in saved:
            for name in names.keys() - before.keys():
                del home[name]
            home.update(before)


def alone(name: str) -> Callable[[Callable[[Any], Any]], Callable[[Any], Any]]:
    """Make a judge of one part. It is given a framework in which only that part is the learner's."""

    def decorate(judge: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def judge_among_ours(part: Any) -> Any:
            is_right_kind = inspect.isfunction(part) if name == "dag" else inspect.isclass(part)
            expect(is_right_kind, f"Give the check `{name}` itself, with no `()`. It got `{brief(part)}`.")
            expect(
                not str(part.__module__).startswith("taskflow_lab."),
                f"This is the lab's `{name}`. Run the cell that defines yours.",
            )
            framework = assembled({name: part})
            with rebound([part], framework):
                return judge(SimpleNamespace(**framework))

        return judge_among_ours

    return decorate


@contextmanager
def trying(what: str) -> Iterator[None]:
    """If the learner's code raises, say what the check was doing, and on which of their lines."""
    try:
        yield
    except Wrong:
        raise
    except Exception as error:
        raise Wrong(f"{what} raised {report(error).headline}", details=_last_line_of_theirs(error)) from None


def _last_line_of_theirs(error: Exception) -> str:
    ours = _OUR_FILE, __file__.rpartition("lesson_08")[0]
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(ours)
    ]
    theirs = [frame for frame in frames if frame.line and "contextlib" not in frame.filename]
    return f"line {theirs[-1].lineno}, in {theirs[-1].name}: {theirs[-1].line}" if theirs else ""


def shape_of(dag: Any) -> dict[str, list[str]]:
    """What the lab needs in order to draw a DAG of any framework."""
    return {task_id: sorted(operator.upstream_task_ids) for task_id, operator in dag.task_dict.items()}


def changed(name: str, old: str, new: str) -> str:
    """Our version of a part with one thing done differently."""
    if old not in SOLUTIONS[name]:
        raise LookupError(f"Our {name} has no {old!r}.")
    return SOLUTIONS[name].replace(old, new)
