"""Small DAG files for the findings' tests. `# <- code` marks a line where a finding belongs."""

import re
from pathlib import Path

from taskflow_lab.findings import check
from taskflow_lab.loading import parse_file

CASES = Path(__file__).parents[1] / "cases"
PREAMBLE = """\
import functools, json, os
from datetime import datetime, timedelta
from airflow.sdk import *
from airflow.sdk.exceptions import AirflowSkipException
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import *
@task
def numbers(): return [1, 2]
@task
def show(*values, **more): return repr(values)
def step(name, **settings): return EmptyOperator(task_id=name, **settings)
"""
# An unused task at the top of a file gets a note.
_ENDING = "\nunused = numbers, show\n"


def write(folder, text, name="dag.py"):
    path = folder / name
    path.write_text(PREAMBLE + text + _ENDING, encoding="utf-8")
    return path


def findings_of(path, run):
    parsed = parse_file(path)
    return check([parsed, *(dag.test() for dag in parsed.dags.values() if run)])


def problems(findings):
    assert not [each for each in findings if each.code == "check-incomplete"]
    return sorted((each.line, each.code) for each in findings if each.severity != "note")


def marked(text, run, preamble=PREAMBLE):
    """What the markers ask for. `# <- code (run)` is one that only a run can show."""
    return sorted(
        (number, match[1])
        for number, line in enumerate((preamble + text).splitlines(), start=1)
        if (match := re.search(r"# <- ([\w-]+)( \(run\))?", line)) and (run or not match[2])
    )
