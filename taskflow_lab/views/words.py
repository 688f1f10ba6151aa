"""The words on the player's own controls. The browser code has none of its own."""

from typing import Any

from taskflow_lab.views.looks import GLYPHS

WORDS: dict[str, Any] = {
    "player": "TaskFlow player for {}. Arrow keys step, Home and End jump, and the space bar plays.",
    "tabs": "DAGs",
    "phases": "Phases",
    "describing": "Describing",
    "running": "Running",
    "phaseNames": ["Decorate", "Build", "Run"],
    "position": "step {} of {}",
    "slider": "Step",
    "first": "First step (Home)",
    "back": "Back (←)",
    "play": "Play (Space)",
    "pause": "Pause (Space)",
    "forward": "Forward (→)",
    "last": "Last step (End)",
    "pace": "Size of a step",
    "coarse": "by task",
    "coarseHint": "↑ and ↓ always move this way",
    "fine": "every step",
    "inAirflow": "In Airflow:",
    "code": "Your code",
    "noCode": "There is no source to show: this code came from exec, a timing magic or a library.",
    "graph": "Graph",
    "noTasks": "No task exists yet",
    "search": "Find a task",
    "noMatch": "No such task",
    "zoomIn": "Zoom in (+)",
    "zoomOut": "Zoom out (−)",
    "fit": "Fit the whole graph (0)",
    "follow": "Follow",
    "followHint": "Keep the active task in view",
    "whole": "Whole DAG",
    "open": "Open {}",
    "bundled": "{} tasks · open",
    "progress": "{} of {} tasks",
    "glyphs": GLYPHS,
    "hollow": "{} not really run",
    "objects": "Objects",
    "instance": "TaskInstance",
    "selected": "Selected",
    "close": "Close the details (Esc)",
    "nothingYet": "No object exists yet.",
    "instances": "Instances",
    "printed": "printed",
    "notMadeYet": "{} does not exist yet at this step.",
    "edge": "Edge",
    "moreEdges": "and {} more edges",
    "goMade": "Go to the step that made it",
    "goOutcome": "Go to its outcome",
    "store": "XCom store",
    "columns": ["task", "index", "key", "value", "bytes"],
    "notRunYet": "Empty: nothing has run yet.",
    "notPushed": "Empty: nothing has been pushed.",
    "push": "↓ pushed",
    "pull": "↑ pulled",
    "findings": "Findings",
    "onlyNotes": "No mistakes found, only notes",
    "severities": {"error": "✕ error", "warning": "! warning", "note": "i note"},
    "line": "line {}",
    "fix": "Fix:",
    "lesson": "Lesson {}",
    "working": "Running…",
}

EXPORT_NOTICE = (
    "Made with taskflow_lab. This file embeds the DAG's source code, and the values and output of its tasks. "
    "Variables and params with secret names are masked; read the rest before you share it."
)
RUN_NEXT_TRY = "▶ Run the next try"
THEME_SWITCH = "Light or dark"
