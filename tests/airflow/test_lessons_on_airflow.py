"""The DAGs of the lessons, as they stand in the notebooks, do the same on real Airflow."""

import re

import pytest
from lesson_files import LESSONS, cells, exercises_of, stem, tags
from notebook_dags import dag_files, question_files

from taskflow_lab.compare import compare_files
from taskflow_lab.loading import parse_file

# The others write a framework, or need a scheduler, which `dag.test()` is not.
COMPARED = [path for path in LESSONS if int(path.name[:2]) in (0, 1, 2, 3, 4, 5, 6, 7, 12)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    written = {}
    for lesson in COMPARED:
        for name, source in (dag_files(lesson) | question_files(lesson)).items():
            (folder / name).write_text(source, encoding="utf-8")
            written.setdefault(lesson, []).append(folder / name)
    return written


@pytest.fixture(scope="module")
def differences(request, files, airflow_python):
    """Airflow is slow to start, so it starts once, for all the lessons that were selected."""
    selected = {item.callspec.params["lesson"] for item in request.session.items if item.path == request.path}
    return compare_files([path for lesson in sorted(selected) for path in files[lesson]], airflow_python)


@pytest.mark.parametrize("lesson", COMPARED, ids=stem)
def test_every_dag_of_the_lesson_is_in_its_file(lesson, files):
    whole, *others = files[lesson]
    meant_to_raise = [path for path in others if "_cell_" in path.name]
    parsed = parse_file(whole)
    assert parsed.error is None
    assert "taskflow_lab" not in whole.read_text(encoding="utf-8")
    ids = [dag.dag_id for dag in parsed.started]
    assert ids and len(ids) == len(set(ids)), "each DAG of a lesson needs an id of its own"
    assert [path.name for path in meant_to_raise if not parse_file(path).error] == []
    assert all(exercise.example for exercise in exercises_of(lesson).values())


@pytest.mark.parametrize("lesson", COMPARED, ids=stem)
def test_no_dag_is_made_in_a_statement_that_was_left_out(lesson, files):
    source = files[lesson][0].read_text(encoding="utf-8")
    factories = re.findall(r"^@dag\b.*?^def (\w+)", source, re.MULTILINE | re.DOTALL)
    as_taught = "\n".join(cell.source for cell in compared_cells(lesson))
    for name in factories:
        call = rf"(?<!def )(?<![\w.]){name}\("
        assert bool(re.search(call, source)) >= bool(re.search(call, as_taught)), f"assign {name}() first"


@pytest.mark.parametrize("lesson", COMPARED, ids=stem)
def test_real_airflow_agrees(lesson, files, differences):
    assert {path.name: differences[path] for path in files[lesson] if differences[path]} == {}


def compared_cells(lesson):
    return [cell for cell in cells(lesson, "code") if not tags(cell)]
