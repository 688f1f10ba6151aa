import json
import sys

import pytest
from click.testing import CliRunner

from taskflow_lab.cli import doctor as command_line
from taskflow_lab.course import doctor, self_check
from taskflow_lab.views import layout


@pytest.fixture(autouse=True)
def own_jupyter_data(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))


def problems_with(words, folder):
    return [check.problem() for check in doctor.all_checks(folder) if words in check.claim]


@pytest.mark.slow
def test_a_sound_installation_is_ready_and_asking_makes_no_folder(tmp_path):
    result = CliRunner().invoke(command_line.command, [str(tmp_path / "new" / "lessons")])
    assert result.exit_code == 0, result.output
    assert "FAIL" not in result.output and "Ready." in result.output
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_a_kernel_of_another_environment_is_named_with_the_cure(tmp_path):
    folder = tmp_path / "jupyter/kernels/python3"
    folder.mkdir(parents=True)
    spec = {"argv": [str(tmp_path / "deleted/python"), "{connection_file}"], "display_name": "Old"}
    (folder / "kernel.json").write_text(json.dumps(spec))
    result = CliRunner().invoke(command_line.command, [str(tmp_path)])
    assert (result.exit_code, result.output.count("FAIL")) == (1, 1)
    assert str(folder) in result.output and "-m ipykernel install" in result.output


def test_a_missing_library_shows_in_the_notebooks_self_check(monkeypatch):
    monkeypatch.setitem(sys.modules, "croniter", None)
    (failed,) = [line for line in repr(self_check()).splitlines() if line.startswith("✗")]
    assert "croniter" in failed and "pip install" in failed


def test_a_graphviz_that_crashes_is_found(tmp_path, monkeypatch):
    (tmp_path / "child.py").write_text("raise SystemExit(9)")
    monkeypatch.setattr(layout, "CHILD", str(tmp_path / "child.py"))
    (problem,) = problems_with("Graphviz", tmp_path)
    assert "exit code 9" in problem and "pygraphviz" in problem


def test_a_missing_widget_extension_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr("jupyter_core.paths.jupyter_path", lambda *_: [str(tmp_path)])
    assert problems_with("extensions", tmp_path) == [
        "anywidget is missing. Run `pip install --force-reinstall anywidget`."
    ]


def test_a_folder_that_cannot_hold_work_is_found(tmp_path):
    (tmp_path / "file").touch()
    assert "it is a file" in problems_with("saved", tmp_path / "file" / "lessons")[0]
