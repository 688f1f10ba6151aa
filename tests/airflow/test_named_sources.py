"""Each Airflow file and class that a lesson or the player names exists in Airflow 3.2.1."""

import ast
import builtins
import functools
import re
import subprocess
from pathlib import Path

import pytest
from lesson_files import NOTEBOOKS, ROOT, cells, stem

from taskflow_lab.views.airflow_sources import SOURCES

PATH = r"`(?:airflow/)?(\w+(?:/\w+)+\.py)`"
NAME = r"`@?([\w.]+)(?:\(\))?`"
NAMES_IN_A_FILE = re.compile(rf"((?:{NAME}(?:, and |, | and )?)+),? (?:(?:is |are )?in |\(){PATH}")
CLASS_NAME = re.compile(r"`(_?[A-Z][a-z]*[A-Z][A-Z]?[a-z]\w*)[\w.()]*`")
# Lessons name these in order to say that they are gone, or that they are the lab's.
NOT_IN_AIRFLOW_3 = {"SubDagOperator", "DummyOperator", "SequentialExecutor", "LinearTaskRunner", "XComStore"}


@pytest.fixture(scope="module")
def airflow(airflow_python):
    """The folder of the `airflow` package."""
    where = "import importlib.metadata as m; d = m.distribution('apache-airflow-core')"
    where += "; print(d.version); print(d.locate_file('airflow'))"
    version, folder = subprocess.check_output([airflow_python, "-c", where], text=True).splitlines()
    assert version == "3.2.1"
    return Path(folder)


@functools.cache
def defined_in(file):
    """Top-level names, and a class's members both bare and as "Class.member"."""
    names = set()
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Module | ast.ClassDef | ast.If):
            members = {name for statement in node.body for name in names_bound_by(statement)}
            names |= members | {f"{node.name}.{name}" for name in members if isinstance(node, ast.ClassDef)}
    return names


def names_bound_by(statement):
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", statement)]
    return [name for target in targets if (name := getattr(target, "id", getattr(target, "name", None)))]


@functools.cache
def all_classes(airflow):
    sources = (file.read_text(encoding="utf-8") for file in airflow.rglob("*.py"))
    return {name for source in sources for name in re.findall(r"^\s*class (\w+)", source, re.MULTILINE)}


def untrue_in(text, airflow):
    def file(path):
        return (ROOT if path.startswith("taskflow_lab/") else airflow) / path

    untrue = [f"no file {path}" for path in re.findall(PATH, text) if not file(path).is_file()]
    for names, _, path in NAMES_IN_A_FILE.findall(text):
        if file(path).is_file():
            untrue += [
                f"no {n} in {path}" for n in re.findall(NAME, names) if n not in defined_in(file(path))
            ]
    known = all_classes(airflow) | NOT_IN_AIRFLOW_3 | set(dir(builtins))
    section = text.partition("## In real Airflow")[2]
    return untrue + [f"no class {name}" for name in CLASS_NAME.findall(section) if name not in known]


def texts_in(module):
    nodes = ast.walk(ast.parse(module.read_bytes()))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=stem)
def test_what_a_lesson_names_exists(notebook, airflow):
    modules = (ROOT / "taskflow_lab/course/lessons").glob(f"lesson_{notebook.name[:2]}*.py")
    texts = [text for module in modules for text in texts_in(module)]
    texts += [cell.source for cell in cells(notebook, "markdown")]
    assert untrue_in("\n".join(texts), airflow) == []


@pytest.mark.parametrize("key", SOURCES)
def test_what_the_player_names_exists(key, airflow):
    assert SOURCES[key].name in defined_in(airflow / SOURCES[key].path)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("See `sdk/bases/decorators.py`.", "no file sdk/bases/decorators.py"),
        ("`DAG` and `XComArg` in `sdk/definitions/dag.py`", "no XComArg in sdk/definitions/dag.py"),
        ("`DAG.execute` (`sdk/definitions/dag.py`)", "no DAG.execute in sdk/definitions/dag.py"),
        ("## In real Airflow\nA `PlainXComArg` or a `FancyXComArg`", "no class FancyXComArg"),
    ],
)
def test_a_wrong_name_is_caught(text, complaint, airflow):
    assert untrue_in(text, airflow) == [complaint]
