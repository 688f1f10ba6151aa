"""The lab against what real Airflow 3.2.1 was recorded doing."""

import json
from pathlib import Path

import pytest

from taskflow_lab.compare import differences, run_file

CASES = sorted(
    path
    for folder in ("conformance", "recorded")
    for path in (Path(__file__).parents[1] / "cases" / folder).glob("*.py")
)


def recording(case):
    return json.loads(case.with_suffix(".json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_agrees_with_the_recording(case):
    assert differences(recording(case), run_file(case)) == []


@pytest.mark.parametrize(
    ("rows", "field", "wrong"),
    [("xcoms", "value", 7.0), ("task_instances", "state", "failed"), ("task_instances", "try_number", 2)],
)
def test_a_departure_is_noticed(rows, field, wrong):
    case = next(case for case in CASES if case.stem == "core_linear")
    changed = recording(case)
    changed["dags"]["core_linear"][rows][0][field] = wrong
    assert len(differences(changed, run_file(case))) == 1
