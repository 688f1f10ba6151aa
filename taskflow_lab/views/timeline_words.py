"""The timeline's sentences, and the words on its controls."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from taskflow_lab.scheduler import records as r
from taskflow_lab.states import DagRunState
from taskflow_lab.states import TaskInstanceState as S
from taskflow_lab.trace.events import Instance
from taskflow_lab.trace.fold import InstanceFacts, State
from taskflow_lab.views.text import Text, counted, duration, error_words, listed, say
from taskflow_lab.views.why import Reasons

TIMELINE_WORDS: dict[str, Any] = {
    "timeline": "Scheduler timeline for {}. Arrow keys step, Home and End jump, and the space bar plays.",
    "coarse": "by run",
    "version": "Airflow {}",
    "paused": "paused",
    "broken": "✕ import error",
    "axis": "Runs in time",
    "interval": "data interval",
    "dated": "dated",
    "ran": "when it ran",
    "noRuns": "No run yet",
    "clickRun": "Click a run to open it",
    "runsShown": "runs {} to {} of {}",
    "run": "Run {}",
    "manual": "manual",
    "openRun": "Run {}, dated {}: {}. Open its player",
    "grid": "Grid",
    "hidden": "vanished, so hidden: {}",
    "moreRows": "and {} more rows",
    "graph": "DAG as last parsed",
    "noTasks": "This parse has no tasks",
    "notParsed": "Not parsed yet",
    "noPicture": "There are too many versions of this DAG to draw them all.",
    "table": "Watched table",
    "noRows": "No rows",
    "lastRows": "the last {} of {} rows",
    "opening": "Opening run {}… This needs a running kernel.",
    "notIncluded": "This file has the players of some runs only, and run {} is not among them.",
    "closeRun": "Close this run (Esc)",
}
KNOB_WORDS = {
    "schedule": "Schedule",
    "catchup": "Catchup",
    "airflow": "Airflow",
    "parse_every": "Parse every",
    "slots": "Slots",
    "as_written": "as written",
    "usual": "default",
    "hint": "A change runs the scenario again from the start.",
    "no_reset": "Any file or table that its tasks wrote to is left as it is.",
    "working": "Running…",
}
CUT_SHORT = "The timeline stops here, at its limit of steps. `sim.runs` has the rest."
_LIMITS = {
    "slots": "every worker slot is taken (`parallelism` is {})",
    "max_active_tasks": "this run is at its `max_active_tasks` of {}",
    "concurrency": "the DAG is at its `concurrency` of {}",
}


def stamp(moment: datetime, near: datetime | None = None) -> str:
    """As short as it can be: no date if it is that of `near`, and no seconds if there are none."""
    time = f"{moment:%H:%M:%S}".removesuffix(":00")
    return time if near and near.date() == moment.date() else f"{moment:%Y-%m-%d} {time}"


def opening(airflow: str, parse_seconds: float) -> Text:
    pace = say("every {}", duration(parse_seconds)) if parse_seconds else say("without a pause")
    return say(
        "An Airflow " + airflow + " scheduler starts, and will parse the DAG file {}. Press → to follow it.",
        pace,
    )


def closing(states: Sequence[str]) -> Text:
    tally = [
        say("{} " + state.replace("success", "succeeded"), count) for state, count in Counter(states).items()
    ]
    if not tally:
        return say("The simulation stops here. No run was made.")
    return say("The simulation stops here, with {}: {}.", counted(len(states), "run"), listed(tally))


def parsed(record: r.Parsed, before: r.Parsed | None, was_broken: bool) -> Text:
    now = dict.fromkeys(task.task_id for task in record.tasks)
    schedule = say(
        "The schedule is {}, with catchup " + ("on." if record.catchup else "off."), record.schedule
    )
    if before is None:
        return say("The first parse finds {}. {}", listed([*now]) if now else say("no tasks"), schedule)
    then = dict.fromkeys(task.task_id for task in before.tasks)
    came, went = [name for name in now if name not in then], [name for name in then if name not in now]
    news = [say("the file works again")] * was_broken
    if went:
        news.append(say("{} " + ("are" if went[1:] else "is") + " gone", listed(went)))
    if came:
        news.append(say("{} " + ("are" if came[1:] else "is") + " new", listed(came)))
    if not (came or went) and record.tasks != before.tasks:
        news.append(say("the same tasks are arranged differently"))
    if (record.schedule, record.catchup) != (before.schedule, before.catchup) or not news:
        return say(
            "Parse {}: {}. {}", record.number, listed(news) if news else say("the calendar changed"), schedule
        )
    return say("Parse {} gives a different DAG: {}.", record.number, listed(news))


def run_made(record: r.RunMade, starts: bool) -> Text:
    start, end = record.dates.data_interval
    verb = "starts" if starts else "is queued"
    date = stamp(record.logical_date, record.at)
    if record.manual:
        return say("Run {} is triggered by hand and " + verb + ". It is dated {}.", record.run + 1, date)
    late = say(" It has been due since {}.", stamp(end, record.at)) if end < record.at else say("")
    if start == end:
        return say("Run {} " + verb + ", dated with its tick, {}.{}", record.run + 1, date, late)
    words = "Run {} " + verb + ". It is dated {} and covers up to {}, so it could not start before then."
    return say(words, record.run + 1, date, stamp(end, record.at))


def run_changed(record: r.RunChanged, cut_off: Sequence[Instance]) -> Text:
    number = record.run + 1
    if record.state is DagRunState.RUNNING:
        return say("Run {} leaves the queue and starts.", number)
    if record.timed_out:
        return say("Run {} has outlasted its `dagrun_timeout`, and fails.", number)
    if record.state is DagRunState.SUCCESS and cut_off:
        words = "Run {} ends in `success` although {} never finished: a removed task does not count."
        return say(words, number, listed(cut_off))
    return say("Run {} ends in {}.", number, record.state)


def instance_changed(record: r.InstanceChanged, before: S | None, is_subdag: bool) -> Text:
    who = say("In run {}, {}", record.run + 1, record.instance)
    match record.state:
        case S.RUNNING if is_subdag:
            return say("{} takes a worker slot, and will run its sub-DAG's tasks itself.", who)
        case S.RUNNING if record.try_number > 1:
            return say("{} starts again, for try {}.", who, record.try_number)
        case S.RUNNING if record.run == 0:
            return say("{} starts, from its worker's own fresh parse of the file.", who)
        case S.RUNNING:
            return say("{} starts.", who)
        case S.SUCCESS if record.cause is None:
            return say("{} succeeds.", who)
        case S.REMOVED if before is S.RUNNING:
            return say("{} is marked `removed` while it is running, as the DAG no longer has it.", who)
        case S.REMOVED if before is S.SUCCESS:
            return say("{} is marked `removed` although it had succeeded, as the DAG no longer has it.", who)
        case None:
            return say("{} is back in the DAG, so it is reset and will run again.", who)
    if record.cause and record.cause.kind == "stopped":
        return say("{} is {}: " + record.cause.detail + ".", who, record.state)
    facts = InstanceFacts(record.state, record.try_number, record.cause)
    reason = Reasons(State(instances={record.instance: facts})).of(record.instance)
    return say("{} is {}: {}.", who, record.state, reason)


def rows_changed(changes: Sequence[tuple[str, Any, Any]], columns: Sequence[str]) -> Text:
    """Each change is a row's key with its cells before and after."""
    parts = []
    for key, before, after in changes:
        if before is None or after is None:
            parts.append(say("row {} is " + ("added" if after else "deleted"), key))
            continue
        differing = (at for at, cell in enumerate(after) if at >= len(before) or before[at] != cell)
        at = next(differing, 0)
        name = say("the {} of ", columns[at]) if at < len(columns) else say("")
        parts.append(say("{}row {} becomes {}", name, key, after[at] if after else ""))
    return say("In the table, {}.", listed(parts))


def other(record: r.Record) -> Text:
    match record:
        case r.ParseFailed():
            words = "Import error: the file raised {}. Nothing is scheduled until a parse succeeds."
            return say(words, error_words(record.error.headline))
        case r.PauseChanged(paused=True):
            return say("The DAG is paused. Its file is still parsed, but no run is made and no task starts.")
        case r.PauseChanged():
            return say("The DAG is unpaused.")
        case r.ActionTaken() if record.label:
            # As prose, so it must lose the two marks that a template gives a meaning to.
            return Text(record.label.translate({ord("{"): "｛", ord("}"): "｝", ord("`"): "'"}))
        case r.RunHeldBack():
            words = (
                "The run dated {} is due, but is not made: `max_active_runs` is {}, and that many are active."
            )
            return say(words, stamp(record.dates.logical_date, record.at), record.max_active_runs)
        case r.InstanceRecord():
            return _about_instance(record, say("In run {}, {}", record.run + 1, record.instance))
    return say("Something outside Airflow acts.")


def _about_instance(record: r.InstanceRecord, who: Text) -> Text:
    match record:
        case r.InstanceExpanded():
            return say("{} expands to {}. That number is now fixed.", who, counted(record.count, "instance"))
        case r.InstanceWaiting():
            reason = _LIMITS.get(record.limit, f"the task is at its `{record.limit}` of {{}}")
            return say("{} is ready but must wait: " + reason + ".", who, record.size)
        case r.InstanceKilled():
            return say("{} is killed at its worker's next heartbeat. Its work is left half done.", who)
        case r.SubDagEmpty():
            return say(
                "{} has an empty sub-DAG. Nothing will ever mark that finished, so it never ends.", who
            )
    return say("{} joins, although the run had already begun.", who)
