"""Where two results part ways. Error messages and the order of rows do not count."""

from __future__ import annotations

import json
from typing import Any

from taskflow_lab.trace.events import Instance
from taskflow_lab.trace.values import shorten


def differences(airflow: dict[str, Any], lab: dict[str, Any]) -> list[str]:
    if airflow["error"] or lab["error"]:
        if airflow["error"] and lab["error"] and airflow["error"]["type"] == lab["error"]["type"]:
            return []
        return [f"parsing: Airflow gives {_parse_outcome(airflow)}, the lab gives {_parse_outcome(lab)}"]
    theirs, ours = _facts(airflow), _facts(lab)
    return [
        f"{name}: Airflow gives {shorten(theirs.get(name, 'nothing'))}, "
        f"the lab gives {shorten(ours.get(name, 'nothing'))}"
        for name in theirs | ours
        if theirs.get(name) != ours.get(name)
    ]


def _parse_outcome(result: dict[str, Any]) -> str:
    error = result["error"]
    return f"{error['type']} ({shorten(error['message'])})" if error else "no error"


def _facts(result: dict[str, Any]) -> dict[str, str]:
    """Each fact by name, as JSON text, in which 1, 1.0 and true all differ."""
    facts: list[tuple[str, Any]] = []
    for dag_id, dag in result["dags"].items():
        facts.append((f"{dag_id}: run state", dag["state"]))
        facts += [
            (f"{dag_id}: upstream of {task}", sorted(parents)) for task, parents in dag["tasks"].items()
        ]
        for row in dag["task_instances"]:
            facts += [
                (f"{dag_id}: {name} of {_instance(row)}", row[name]) for name in ("state", "try_number")
            ]
        facts += [
            (f"{dag_id}: XCom {row['key']!r} of {_instance(row)}", row["value"]) for row in dag["xcoms"]
        ]
    texts: dict[str, str] = {}
    for name, value in facts:
        while name in texts:
            name += " (repeated)"
        texts[name] = json.dumps(value, sort_keys=True, ensure_ascii=False)
    return texts


def _instance(row: dict[str, Any]) -> Instance:
    return Instance(row["task_id"], row["map_index"])
