"""A call to a `@task` function makes one task: no call, one call too many, or a call that comes too late."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from taskflow_lab.authoring.decorator import TaskDecoratorCollection
from taskflow_lab.authoring.ids import split_suffix
from taskflow_lab.authoring.node import AbstractOperator
from taskflow_lab.authoring.references import Reference
from taskflow_lab.findings.bodies import Body
from taskflow_lab.findings.evidence import RECIPES, Evidence
from taskflow_lab.findings.finding import Finding, found, named
from taskflow_lab.findings.syntax import Syntax, syntax_of
from taskflow_lab.trace.events import DecoratorCalled, FunctionDecorated, TaskMadeInsideTask
from taskflow_lab.trace.spans import Span
from taskflow_lab.trace.values import name_of

_WAYS_TO_CALL = ("expand", "expand_kwargs", "override", "partial")
# Code that mentions one of these runs an operator by hand, or builds a DAG of its own.
_RUNS_IT_BY_HAND = frozenset({"execute", "poke", "DAG"})


def task_never_called(evidence: Evidence) -> Iterator[Finding]:
    called = {event.function for event in evidence.of(DecoratorCalled)}
    if evidence.dag._parse is None:  # in a notebook, the call may be in a cell that is still to come
        return
    unused = [each for each in evidence.of(FunctionDecorated) if each.function not in called]
    if len(evidence.dag._parse.started) == 1:
        at_top = (each for each in evidence.dag._parse.trace if type(each) is FunctionDecorated)
        unused += (each for each in at_top if each.function not in called)
    for event in unused:
        if (
            not event.span
            or event.span.source not in evidence.sources[:1]
            or not event.span.text.startswith("@")
        ):
            continue
        syntax = syntax_of(event.span.source)
        uses = syntax.reads(event.function)
        if all(isinstance(syntax.parent[use], ast.Expr) for use in uses):
            yield found(
                "task-not-called",
                syntax.span(uses[0]) if uses else event.span.first_line(),
                f"`{event.function}` is never called, so it is not in the graph. `{event.decorator}` only "
                "makes a recipe, and it is the call that makes the task.",
                f"Call `{event.function}(...)` inside the DAG, or delete it.",
                event=event,
            )


def task_passed_uncalled(evidence: Evidence) -> Iterator[Finding]:
    for task, argument, value in evidence.held:
        if isinstance(value, RECIPES) and "function" not in evidence.body[task.task_id].names:
            name = name_of(value.function)
            yield found(
                "task-not-called",
                task._span,
                f"`{task.task_id}` is given `{name}` itself as `{argument}`, and not its result. Without a "
                f"call there is no task `{name}`, and no edge.",
                f"Write `{name}(...)`.",
                **evidence.about(task),
            )


def called_twice(evidence: Evidence) -> Iterator[Finding]:
    suffixed = [task for task in evidence.tasks.values() if "__" in task.task_id and task.python_callable]
    stems = [evidence.tasks.get(split_suffix(task.task_id)[0]) for task in suffixed]
    alike = defaultdict(list)
    for task in dict.fromkeys(filter(None, [*stems, *suffixed])):
        if created := evidence.created.get(task.task_id):
            stem = split_suffix(task.task_id)[0]
            alike[stem, id(task.python_callable), created.arguments, created.settings].append(task)
    for first, *others in alike.values():
        twins = [each for each in others if _is_accidental_twin(first, each, evidence)]
        if twins:
            name = name_of(first.python_callable)
            # After different parents, doing the same thing again may be just what was meant.
            apart = all(_have_different_parents(first, each) for each in twins)
            yield found(
                "called-twice",
                twins[0]._span,
                f"`{name}` is called again with the same arguments. Every call makes a new task, so "
                f"{named([each.task_id for each in (first, *twins)])} each do the work.",
                f"Call it once, as in `result = {name}(...)`, and use `result` wherever it is needed. If "
                "you do want it again, say so with `.override(task_id=...)`.",
                severity="note" if apart else None,
                **evidence.about(twins[0]),
            )


def _have_different_parents(one: AbstractOperator, other: AbstractOperator) -> bool:
    parents, others = set(one.upstream_task_ids), set(other.upstream_task_ids)
    return bool(parents and others) and parents != others


def _is_accidental_twin(first: AbstractOperator, other: AbstractOperator, evidence: Evidence) -> bool:
    if not _equal(dict(first.iter_arguments()), dict(other.iter_arguments())):
        return False
    if evidence.leads_to(first.task_id, other.task_id) or evidence.leads_to(other.task_id, first.task_id):
        return False  # before and after something
    if _have_different_parents(first, other):
        return first._span != other._span
    # Side by side with the same children, like two dice, they can only be meant as two.
    same_children = set(first.downstream_task_ids) == set(other.downstream_task_ids)
    same_parents = set(first.upstream_task_ids) == set(other.upstream_task_ids)
    return not (same_children and same_parents) or (
        first.multiple_outputs and bool(first.downstream_task_ids)
    )


def _equal(one: Any, other: Any) -> bool:
    """Like `==`, but it calls none of the learner's code and leaves no event."""
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, Reference):
        return one._same_as(other)
    if type(one) is dict:
        return _equal(list(one.items()), list(other.items()))
    if type(one) in (list, tuple):
        return len(one) == len(other) and all(map(_equal, one, other))
    return type(one) in (str, int, float, bytes) and one == other


def task_inside_task(evidence: Evidence) -> Iterator[Finding]:
    seen = {
        (event.task_id, event.span and event.span.line): event for event in evidence.of(TaskMadeInsideTask)
    }
    made: dict[tuple[str, int | None], tuple[str, Span | None]] = {}
    for body, tasks in evidence.users.items():
        calls = list(_tasks_made_in(body))
        if isinstance(tasks[0].python_callable, RECIPES):
            calls.append((name_of(tasks[0].python_callable.function), tasks[0]._span))
        made |= {(task.task_id, span and span.line): (name, span) for name, span in calls for task in tasks}
    made = {place: (event.function, event.span) for place, event in seen.items()} | made
    for (task_id, line), (name, span) in made.items():
        yield found(
            "task-inside-task",
            span,
            f"`{task_id}` calls `{name}` while it runs. That call only describes a task, and by then the graph "
            "is closed, so the work is never done.",
            f"Call `{name}` in the DAG, with `.expand(...)` for one instance per item. To run it as part of "
            f"`{task_id}`, make it a plain function.",
            task_id=task_id,
            event=seen.get((task_id, line)) or evidence.created.get(task_id),
        )


def _tasks_made_in(body: Body) -> Iterator[tuple[str, Span | None]]:
    for variable in body.variables:
        value = variable.read()
        makes_tasks = isinstance(value, (*RECIPES, TaskDecoratorCollection))
        if isinstance(value, type) and issubclass(value, AbstractOperator):
            makes_tasks = not body.names & _RUNS_IT_BY_HAND
        if not makes_tasks or "DAG" in body.names or not (written := body.source_of(variable.user)):
            continue
        syntax = written.syntax
        if isinstance(value, TaskDecoratorCollection):
            inner = [
                each.name for each in written.every(ast.FunctionDef) if _is_decorated_by(each, variable.name)
            ]
            uses = [each for each in written.every(ast.Name) if each.id in inner]
        else:
            uses = written.uses_of(variable.name)
        yield from ((use.id, syntax.span(call)) for use in uses if (call := _call_of(use, syntax)))


def _is_decorated_by(function: ast.FunctionDef, name: str) -> bool:
    return any(
        getattr(each, "id", None) == name for part in function.decorator_list for each in ast.walk(part)
    )


def _call_of(name: ast.Name, syntax: Syntax) -> ast.Call | None:
    parent = syntax.parent[name]
    if isinstance(parent, ast.Attribute) and parent.attr in _WAYS_TO_CALL:
        name, parent = parent, syntax.parent[parent]  # type: ignore[assignment]
    return parent if isinstance(parent, ast.Call) and parent.func is name else None
