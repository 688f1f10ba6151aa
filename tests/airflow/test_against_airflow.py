"""The lab beside a live Airflow 3.2.1."""

import json
import subprocess
import sys

from random_dags import compare_random_dags

from taskflow_lab.loading.airflow_names import CURRENT_MODULES, STANDARD_MODULES

LAB_CODE = """
from taskflow_lab import DAG, BashOperator, Variable, task
from helper import SIZE
import sys

@task
def size(params):
    return SIZE * params["times"] + int(Variable.get("more"))

with DAG("d", params={"times": 1}):
    size() >> BashOperator(task_id="day", bash_command="echo {{ ds }}")
    task(task_id="differs")(lambda: "sqlalchemy" in sys.modules)()
"""


def test_random_dags_agree(airflow_python, tmp_path):
    assert compare_random_dags(airflow_python, range(50), tmp_path) == {}


def test_compare_runs_lab_code_on_airflow_and_lists_the_one_difference(airflow_python, tmp_path):
    (tmp_path / "helper.py").write_text("SIZE = 3")
    (tmp_path / "mine.py").write_text(LAB_CODE)
    options = [
        "--airflow",
        airflow_python,
        "--conf",
        '{"times": 2}',
        "--var",
        "more=1",
        "--logical-date",
        "2025-02-03",
    ]
    line = [sys.executable, "-m", "taskflow_lab", "compare", tmp_path / "mine.py", *options]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.stdout == "d: XCom 'return_value' of differs: Airflow gives true, the lab gives false\n", (
        done.stderr
    )
    assert done.returncode == 1


def test_every_import_that_the_lab_calls_current_exists(airflow_python, tmp_path, monkeypatch):
    script = """if True:
        import importlib, json, sys
        for module, names in json.load(sys.stdin).items():
            loaded = importlib.import_module(module)
            for name in names:
                if not hasattr(loaded, name):
                    print("missing", module, name)
        print("checked")
    """
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    modules = {**dict.fromkeys(STANDARD_MODULES, ()), **CURRENT_MODULES}
    del modules["airflow.providers.common.compat.sdk"]  # a grab bag, which the lab fills generously
    done = subprocess.run(
        [airflow_python, "-c", script], input=json.dumps(modules), capture_output=True, text=True
    )
    assert [line for line in done.stdout.splitlines() if line.startswith(("missing", "checked"))] == [
        "checked"
    ], done.stderr
