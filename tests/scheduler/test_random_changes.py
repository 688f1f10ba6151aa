"""Whatever a file turns into under its runs, they end, and their traces tell the truth."""

import random
from datetime import timedelta

import pytest
from simulated import START, at, states

import taskflow_lab as lab
from taskflow_lab.trace.fold import fold
from taskflow_lab.views.recording import Subject, record
from taskflow_lab.views.timeline import Story

RULES = ["all_success", "all_done", "one_success", "none_failed", "none_failed_min_one_success"]


def random_dag(seed):
    chance = random.Random(seed)
    with lab.DAG("d", schedule="*/10 * * * *", start_date=START, end_date=at(30), catchup=True) as dag:
        made = []
        for name in chance.sample("abcdef", chance.randint(0, 5)):
            rules = {"task_id": name, "trigger_rule": chance.choice(RULES), "retries": chance.randint(0, 1)}
            match chance.choice(["plain", "plain", "failing", "literal", "mapped", "gate"]):
                case "plain":
                    new = lab.task(lambda: 1, **rules)()
                case "failing":
                    new = lab.task(lambda: 1 / 0, **rules)()
                case "literal":
                    new = lab.task(lambda n: n, **rules).expand(n=[0] * chance.randint(0, 3))
                case "mapped":
                    items = lab.task(lambda: [1, 2], task_id=f"{name}_items")()
                    new = lab.task(lambda n: n, **rules).expand(n=items)
                case _:
                    new = lab.LatestOnlyOperator(**rules)
            for parent in chance.sample(made, min(len(made), chance.randint(0, 2))):
                parent >> new
            made.append(new)
    return dag


@pytest.mark.parametrize("seed", range(15))
def test_runs_survive_any_change(seed):
    chance, versions = random.Random(seed), [seed]
    sim = lab.Scheduler(
        lambda: random_dag(versions[-1]),
        START,
        airflow=chance.choice(["3", "1.10"]),
        slots=chance.choice([2, 32]),
        parse_every=timedelta(minutes=chance.choice([1, 7])),
        duration=timedelta(minutes=3),
    )
    for _ in range(5):
        sim.at(at(chance.uniform(0, 40)), lambda: versions.append(chance.randrange(1000)))
    for run in sim.run_until(at(240)).runs:
        assert run.is_finished
        assert all(ti.is_finished for ti in run.get_task_instances())
        assert {str(each): facts.state for each, facts in fold(run.events()).instances.items()} == states(run)
    assert [run.states[-1] for run in Story(sim).runs] == [run.state for run in sim.runs]
    (recording,) = record([Subject("d", sim.runs[0].events())])
    assert len(recording["steps"]) == len(sim.runs[0].events()) + 1
