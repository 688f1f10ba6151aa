import contextlib
import gc

import pytest

import taskflow_lab as lab
from taskflow_lab import DAG, task

LEARNERS_OWN = (800, 11, 12)


@pytest.fixture(autouse=True)
def learners_thresholds():
    """Gives what Python reports back, because some versions ignore the third threshold."""
    before = gc.get_threshold()
    gc.set_threshold(*LEARNERS_OWN)
    yield gc.get_threshold()
    gc.set_threshold(*before)


@pytest.mark.parametrize("error", [None, ValueError, KeyboardInterrupt])
def test_a_run_makes_full_collections_rare_and_then_puts_the_thresholds_back(error, learners_thresholds):
    seen = []

    @task
    def look():
        seen.append(gc.get_threshold())
        if error:
            raise error

    with DAG("d") as built:
        look()
    with contextlib.suppress(KeyboardInterrupt):
        built.test()

    assert seen[0][:2] == LEARNERS_OWN[:2]
    assert seen[0][2] > LEARNERS_OWN[2] or not learners_thresholds[2]
    assert gc.get_threshold() == learners_thresholds


def test_a_failed_load_puts_the_thresholds_back(tmp_path, learners_thresholds):
    path = tmp_path / "broken.py"
    path.write_text("raise ValueError('no')")
    with pytest.raises(ValueError, match="no"):
        lab.load(path)
    assert gc.get_threshold() == learners_thresholds
