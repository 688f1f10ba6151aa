import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def airflow_python():
    """The interpreter of an environment that has real Airflow 3.2.1."""
    named = os.environ.get("TASKFLOW_LAB_AIRFLOW")
    if not named:
        reason = "needs real Airflow: set TASKFLOW_LAB_AIRFLOW to the Python of an environment that has it"
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)
    if not Path(named).is_file():
        pytest.fail(f"TASKFLOW_LAB_AIRFLOW names {named}, which is not a file")
    return Path(named).absolute()
