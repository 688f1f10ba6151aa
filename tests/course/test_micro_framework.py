"""Lesson 08 judges each part of the learner's framework on its own, and leaves their notebook as it was."""

import pytest

from taskflow_lab.course.lessons import lesson_08 as lesson
from taskflow_lab.course.lessons.lesson_08_experiments import PARTS, finished_parts
from taskflow_lab.course.lessons.lesson_08_parts import FRAMEWORK
from taskflow_lab.course.programs import run_program

SHARED_LIST = lesson.a_changed_list.code.replace("lesson.on_both(shared_list)", "")


@pytest.mark.parametrize("broken", PARTS, ids=lambda part: part.answer)
def test_one_unfinished_part_fails_only_its_own_check(broken):
    notebook = run_program(broken.starter, FRAMEWORK).namespace
    assert list(finished_parts(notebook)) == [part.answer for part in PARTS if part is not broken]


def test_checks_and_experiments_leave_the_notebooks_names_alone():
    notebook = run_program(SHARED_LIST, FRAMEWORK).namespace
    del notebook["XComArg"]
    before = dict(notebook)

    comparison = lesson.on_both(notebook["shared_list"])

    assert notebook == before
    assert comparison.note.endswith("stand in for `XComArg`.")
    assert (comparison.yours.results, comparison.labs.results) == ([["apple", "pear"]], [["apple"]])


def test_an_experiment_really_runs_on_the_learners_parts():
    copying = FRAMEWORK.replace(
        "self.rows.get((dag_id, task_id, key))", "copy(self.rows.get((dag_id, task_id, key)))"
    )
    notebook = run_program(SHARED_LIST, f"from copy import copy\n{copying}").namespace

    comparison = lesson.on_both(notebook["shared_list"])

    assert (comparison.yours.results, comparison.note) == ([["apple"]], "")
