import json
import sys
from pathlib import Path

import pytest

from taskflow_lab.compare import differences

CASES = Path(__file__).parents[1] / "cases" / "conformance"
NOISY = """
    import os
    from airflow.sdk import DAG, Variable, task
    print("while parsing")
    os.system("echo from a child")
    @task
    def report(ds, params):
        os.system("echo from a task's child")
        return [ds, params["size"], Variable.get("team"), "\\x1b[31m"]
    with DAG("d", params={"size": 1}):
        report()
"""


@pytest.mark.parametrize(("case", "exit_code"), [("core_linear", 0), ("flow_retries", 1), ("error_cycle", 2)])
def test_json_is_the_recorded_schema(command, case, exit_code):
    done = command("run", CASES / f"{case}.py", "--json")
    recorded = json.loads((CASES / f"{case}.json").read_text())
    assert (done.returncode, differences(recorded, json.loads(done.stdout))) == (exit_code, [])


def test_options_reach_the_task_and_nothing_else_reaches_stdout(write, command):
    done = command(
        "run",
        write(NOISY),
        "--json",
        "--logical-date",
        "2025-03-04",
        "--conf",
        '{"size": 2}',
        "--var",
        "team=a=b",
    )
    assert json.loads(done.stdout)["dags"]["d"]["xcoms"][0]["value"][:3] == ["2025-03-04", 2, "a=b"]
    assert "while parsing" in done.stderr


def test_the_table_shows_states_results_and_the_learners_traceback(command):
    done = command("run", CASES / "flow_failure_spreads.py")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["independent", "success", "1", "'fine'"] in rows
    assert ["echo", "upstream_failed", "0", "because", "of", "broken"] in rows
    assert 'raise ValueError("boom")' in done.stdout
    assert "task_instance.py" not in done.stdout


def test_control_characters_stay_text(write, command):
    done = command(
        "run", write(NOISY.replace("return [", "print('\\x1b[2J')\n        return [")), "--var", "team=x"
    )
    assert ("\x1b" in done.stdout, r"\x1b[2J" in done.stdout) == (False, True)


def test_what_if_from_the_command_line(command):
    done = command("run", CASES / "core_linear.py", "--json", "--result", "count=10", "--fail", "report")
    run = json.loads(done.stdout)["dags"]["core_linear"]
    assert [(row["state"], row.get("supplied")) for row in run["task_instances"]] == [
        ("success", True),
        ("failed", True),
        ("success", None),
    ]
    assert (done.returncode, [row["value"] for row in run["xcoms"]]) == (1, [10, 20])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ndef broken(:", "dag_file.py, line 2: SyntaxError"),
        ("\n\nx = 1\nimport no_such_package", "dag_file.py, line 2: ModuleNotFoundError"),
        ("import sys\nsys.exit()", "dag_file.py, line 2: SystemExit"),
    ],
)
def test_a_file_that_cannot_be_parsed_gets_file_and_line(write, command, text, message):
    done = command("run", write(text))
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)
    assert len(done.stderr.splitlines()) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "missing.py cannot be read"),
        ([CASES], "is a folder"),
        ([CASES / "core_linear.py", "--conf", "[1]"], "JSON object"),
        ([CASES / "core_linear.py", "--logical-date", "01/02/2024"], "not an ISO date"),
        ([CASES / "core_linear.py", "--var", "key"], "KEY=VALUE"),
        ([CASES / "core_linear.py", "--fail", "cuont"], "Did you mean 'count'"),
        ([CASES / "core_params.py", "--conf", '{"size": 0}'], "Param 'size' is not valid"),
    ],
)
def test_unusable_input_exits_with_2(command, arguments, message):
    done = command("run", *arguments)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)


@pytest.mark.parametrize(
    ("python", "message"), [(sys.executable, "has no Airflow"), ("no-python", "cannot be started")]
)
def test_compare_says_when_there_is_no_airflow(command, python, message):
    done = command("compare", CASES / "core_linear.py", "--airflow", python)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_the_table_masks_secrets_as_airflows_logs_do(write, command):
    path = write("""
        from airflow.sdk import DAG, Variable, task
        @task
        def connect():
            print("using", Variable.get("db_password"))
            return Variable.get("db_password")
        with DAG("d"):
            connect()
    """)
    shown = command("run", path, "--var", "db_password=hunter22").stdout
    assert "using ***" in shown and "hunter22" not in shown
