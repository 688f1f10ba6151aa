"""From a simulation's log to the plain data that the timeline's JavaScript steps through.

Steps hold only a time and a sentence. Everything else has a history, [step, value, step, value, ...], in
which the browser looks up the value at any step. So the data grows with what happened, and no faster.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from taskflow_lab.scheduler import Scheduler
from taskflow_lab.scheduler import records as r
from taskflow_lab.states import FINISHED_STATES, DagRunState
from taskflow_lab.states import TaskInstanceState as S
from taskflow_lab.trace.events import Instance
from taskflow_lab.trace.secrets import masker
from taskflow_lab.views import timeline_words as words
from taskflow_lab.views.looks import GLYPHS
from taskflow_lab.views.text import Text, say
from taskflow_lab.views.timeline_graphs import draw_versions
from taskflow_lab.views.words import WORDS

MOST_STEPS = 60_000
_MOST_MARKS = 30

History = list[Any]


class Step(NamedTuple):
    """`run` and `row` say what lights up. -1 stands for none."""

    at: datetime
    sentence: Text
    run: int = -1
    row: int = -1


@dataclass
class RunStory:
    made: r.RunMade
    started: datetime | None
    ended: datetime | None = None
    states: History = field(default_factory=list)
    cells: dict[Instance, History] = field(default_factory=lambda: defaultdict(list))
    cut_off: dict[Instance, None] = field(default_factory=dict)


class Story:
    """All that the timeline shows of one simulation, as it stood when this was made."""

    def __init__(self, sim: object) -> None:
        if not isinstance(sim, Scheduler):
            raise TypeError(f"A timeline shows a lab.Scheduler, not {type(sim).__name__}.")
        settings, log = sim._settings, sim.log
        self.mask = masker()
        self.title = self.mask(sim.dag.dag_id) if sim.dag else "a DAG not parsed yet"
        self.version, self.dag_runs = settings.version, sim.runs
        self.steps = [
            Step(settings.start, words.opening(settings.airflow, settings.parse_interval.total_seconds()))
        ]
        self.runs: list[RunStory] = []
        self.parses: list[tuple[int, r.Parsed]] = []
        self.rows: dict[Instance, int] = {}
        self.table: dict[str, History] = defaultdict(list)
        self.columns: tuple[str, ...] = ()
        self._inside: dict[str, str] = {}
        self._operators: dict[str, str] = {}
        self._totals: History = []
        self._paused: History = []
        self._errors: History = []
        self._stops: dict[int, None] = {0: None}
        self._marks: list[int] = []
        self._starts = {
            each.run: each.at for each in log if isinstance(each, r.RunChanged) and each.state == "running"
        }
        for record in log:
            if len(self.steps) >= MOST_STEPS:
                self._tell(record.at, say(words.CUT_SHORT), stop=True)
                break
            self._add(record)
        else:
            self._tell(sim.now, words.closing([run.states[-1] for run in self.runs]), stop=True)

    def sentence(self, step: int) -> str:
        return self.mask(str(self.steps[step].sentence))

    def _tell(self, at: datetime, sentence: Text, run: int = -1, row: int = -1, stop: bool = False) -> int:
        self.steps.append(Step(at, sentence, run, row))
        if stop:
            self._stops[len(self.steps) - 1] = None
        return len(self.steps) - 1

    def _add(self, record: r.Record) -> None:
        match record:
            case r.InstanceRecord():
                self._add_instance(record, self.runs[record.run])
            case r.RunMade():
                run = RunStory(record, self._starts.get(record.run))
                starts = run.started == record.at
                step = self._tell(record.at, words.run_made(record, starts), record.run, stop=True)
                run.states += step, "running" if starts else "queued"
                for instance in record.instances:
                    self._set(run, instance, step, "none")
                self.runs.append(run)
            case r.RunChanged() if record.state != (run := self.runs[record.run]).states[-1]:
                sentence = words.run_changed(record, list(run.cut_off))
                run.states += self._tell(record.at, sentence, record.run, stop=True), record.state.value
                run.ended = None if record.state is DagRunState.RUNNING else record.at
            case r.RunChanged():
                pass  # it started as it was made, and one step told of both
            case r.Parsed():
                self._add_parse(record)
            case r.RowsChanged():
                self._add_rows(record)
            case _:
                step = self._tell(record.at, words.other(record), stop=True)
                if isinstance(record, r.PauseChanged):
                    self._paused += step, record.paused
                elif isinstance(record, r.ParseFailed):
                    self._errors += step, self.mask(record.error.traceback)
                if isinstance(record, r.ParseFailed | r.RunHeldBack):
                    self._marks.append(step)

    def _add_parse(self, record: r.Parsed) -> None:
        was_broken = bool(self._errors and self._errors[-1])
        sentence = words.parsed(record, self.parses[-1][1] if self.parses else None, was_broken)
        step = self._tell(record.at, sentence, stop=True)
        self.parses.append((step, record))
        if was_broken:
            self._errors += step, None
        for task in record.tasks:
            self.rows.setdefault(Instance(task.task_id), len(self.rows))
            self._operators[task.task_id] = task.operator
            if task.inside:
                self._inside[task.task_id] = task.inside

    def _add_rows(self, record: r.RowsChanged) -> None:
        """The change is told in the same step as whatever made it."""
        self.columns = record.columns
        changes = [(key, (self.table[key] or [None])[-1], cells) for key, cells in record.rows]
        if self._totals and changes:
            last, sentence = self.steps[-1], words.rows_changed(changes, self.columns)
            if last.at == record.at and len(self.steps) > 1:
                self.steps[-1] = last._replace(sentence=say("{} {}", last.sentence, sentence))
            else:
                self._tell(record.at, sentence)
        step = len(self.steps) - 1 if self._totals else 0
        self._totals += step, record.total
        for key, cells in record.rows:
            self.table[key] += step, cells

    def _add_instance(self, record: r.InstanceRecord, run: RunStory) -> None:
        instance, step = record.instance, len(self.steps)
        before = (run.cells.get(instance) or ["none"])[-1]
        sentence: Text | None = None
        match record:
            case r.InstanceChanged():
                self._set(run, instance, step, record.state.value if record.state else "none")
                run.cut_off.pop(instance, None)
                if record.state is S.REMOVED and before not in FINISHED_STATES:
                    run.cut_off[instance] = None
                if record.state is S.SCHEDULED:
                    return  # it shows with the next step
                is_subdag = self._operators.get(instance.task_id) == "SubDagOperator"
                sentence = words.instance_changed(record, None if before == "none" else S(before), is_subdag)
            case r.InstanceJoined():
                if self._is_in_subdag(instance):  # it shows as its operator starts
                    self._set(run, instance, step - 1, "none")
                    return
                self._set(run, instance, step, "none")
            case r.InstanceExpanded():
                self._set(run, instance, step, None)
                for index in range(record.count):
                    self._set(run, Instance(instance.task_id, index), step, "none")
            case r.InstanceKilled() | r.SubDagEmpty():
                self._marks.append(step)
        self._tell(record.at, sentence or words.other(record), record.run, self.rows[instance])

    def _is_in_subdag(self, child: Instance) -> bool:
        """A worker's parse can find children that the scheduler's never did, so their names must tell."""
        operator, _, _ = child.task_id.rpartition(".")
        while operator and self._operators.get(operator) != "SubDagOperator":
            operator, _, _ = operator.rpartition(".")
        if operator:
            self._inside[child.task_id] = operator
        return bool(operator)

    def _set(self, run: RunStory, instance: Instance, step: int, state: str | None) -> None:
        self.rows.setdefault(instance, len(self.rows))
        run.cells[instance] += step, state

    def row_order(self) -> list[Instance]:
        """By first appearance, with a task's indexes together and a sub-DAG's tasks under its operator."""

        def place(task_id: str) -> tuple[int, ...]:
            own = self.rows.get(Instance(task_id), len(self.rows))
            return (*place(self._inside[task_id]), own) if task_id in self._inside else (own,)

        return sorted(self.rows, key=lambda row: (place(row.task_id), row))

    def as_data(self) -> dict[str, Any]:
        """Times are seconds from the start."""
        mask, origin = self.mask, self.steps[0].at.timestamp()
        templates: dict[str, int] = {}

        def seconds(moment: datetime | None) -> int | None:
            return None if moment is None else round(moment.timestamp() - origin)

        def masked(values: Any) -> Any:
            return values and [mask(value) if isinstance(value, str) else value for value in values]

        steps = [
            (
                seconds(at),
                templates.setdefault(text.template, len(templates)),
                masked(text.arguments),
                run,
                row,
            )
            for at, text, run, row in self.steps
        ]
        runs = [
            {
                "manual": run.made.manual,
                "dated": seconds(run.made.logical_date),
                "times": [
                    *map(seconds, (*run.made.dates.data_interval, run.made.at, run.started, run.ended))
                ],
                "states": run.states,
                "cells": {self.rows[instance]: history for instance, history in run.cells.items()},
            }
            for run in self.runs
        ]
        rows = [
            (
                self.rows[row],
                mask(str(row)),
                self.rows.get(Instance(row.task_id), -1),
                row.task_id in self._inside,
            )
            for row in self.row_order()
        ]
        table = [
            [masked(value) if at % 2 else value for at, value in enumerate(history)]
            for history in self.table.values()
        ]
        return {
            "words": WORDS | {"glyphs": GLYPHS} | words.TIMELINE_WORDS,
            "title": self.title,
            "airflow": self.version.name,
            "hidesVanished": self.version.grid_hides_vanished_tasks,
            "origin": origin,
            "steps": steps,
            "templates": masked(list(templates)),
            "stops": list(self._stops),
            "marks": self._marks[:_MOST_MARKS],
            "runs": runs,
            "rows": rows,
            "parses": [
                (step, [self.rows[Instance(task.task_id)] for task in parse.tasks])
                for step, parse in self.parses
            ],
            **draw_versions([parse.tasks for _, parse in self.parses], mask),
            "paused": self._paused,
            "errors": self._errors,
            "table": self._totals
            and {"columns": masked(self.columns), "rows": table, "totals": self._totals},
        }
