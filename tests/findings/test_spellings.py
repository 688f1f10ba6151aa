"""Each pitfall in other spellings, and sound code that looks like it."""

import re
from pathlib import Path

import pytest
from snippets import CASES, findings_of, marked, problems, write

from taskflow_lab.loading import parse_file

FILES = sorted(Path(__file__).with_name("spellings").glob("*.txt"))


def sections(file):
    parts = re.split(r"^### (wrong|sound): (.+)\n", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return list(zip(parts[1::3], parts[2::3], parts[3::3], strict=True))


def cases(kind):
    return [
        pytest.param(text, id=f"{file.stem}: {title}")
        for file in FILES
        for each, title, text in sections(file)
        if each == kind
    ]


@pytest.mark.parametrize("run", [False, True], ids=["read", "run"])
@pytest.mark.parametrize("text", cases("wrong"))
def test_a_mistake_is_found_on_its_line(text, run, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_TEST_BATCH", "")  # one case sets it
    assert marked(text, run=True)
    assert problems(findings_of(write(tmp_path, text), run)) == marked(text, run)


@pytest.mark.parametrize("text", cases("sound"))
def test_sound_code_raises_no_alarm(text, tmp_path):
    path = write(tmp_path, text)
    assert parse_file(path).error is None
    assert problems(findings_of(path, run=False)) == problems(findings_of(path, run=True)) == []


def test_every_pitfall_has_three_other_spellings_and_a_look_alike():
    by_name = {file.stem: [kind for kind, _, _ in sections(file)] for file in FILES}
    for twin in (CASES / "pitfalls").glob("*_fixed.py"):
        kinds = by_name[twin.stem.removesuffix("_fixed")]
        assert kinds.count("wrong") >= 3 and "sound" in kinds, twin.stem
