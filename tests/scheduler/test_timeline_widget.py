import json
from datetime import timedelta

import ipywidgets
import pytest
from simulated import START, at, dag_of, states

import taskflow_lab as lab
from taskflow_lab.examples import SCENARIOS, scenario
from taskflow_lab.views import timeline as view


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_last_step_shows_what_the_engine_holds(name):
    sim = scenario(name)
    data = json.loads(json.dumps(view.Story(sim).as_data()))
    labels = {str(row): label for row, label, *_ in data["rows"]}
    for run, shown in zip(sim.runs, data["runs"], strict=True):
        inner = {
            f"{name}.{task}": state
            for name, sub in run.subdag_runs.items()
            for task, state in states(sub).items()
        }
        cells = {labels[row]: history[-1] for row, history in shown["cells"].items() if history[-1]}
        assert (cells, shown["states"][-1]) == (states(run) | inner, run.state)


def test_it_is_a_widget_with_a_synced_step_and_a_steady_repr():
    player = lab.timeline(scenario("ready_rows"))
    assert isinstance(player, ipywidgets.Widget)
    assert player.trait_metadata("step", "sync")
    assert repr(player) == "<Timeline of warehouse on Airflow 3: 4 runs, 31 steps>"
    player.step = 10
    assert player.sentence.startswith("Run 1 ends in success although pkg_1 and pkg_2 never finished")
    player.step = 999
    assert player.children[0].step == player.step == player.last_step


def test_every_knob_runs_the_scenario_again():
    sim = scenario("ready_rows")
    knobs = lab.timeline(sim).knobs.controls
    knobs["parse_every"].value = timedelta(minutes=5)
    assert sim.table.ids("done") == [1, 2, 3]
    knobs["slots"].value = 1
    first, second = (sim.runs[0].get_task_instance(name) for name in ("pkg_1", "pkg_2"))
    assert second.start_date == first.end_date
    knobs["schedule"].value = " @daily "
    assert len(sim.runs) == 1
    knobs["catchup"].value = True
    assert [run.logical_date.day for run in sim.runs] == [1, 2]
    knobs["airflow"].value = "1.10"
    assert [run.logical_date.day for run in sim.runs] == [1]


def test_a_bad_knob_says_why_and_changes_nothing():
    sim = scenario("packages_2018")
    player = lab.timeline(sim)
    for knob, value, words in (
        ("schedule", "<b> * * * *", "minute field is &#x27;&lt;b&gt;"),
        ("airflow", "3", "TaskGroup"),
    ):
        before = player.knobs.controls[knob].value
        player.knobs.controls[knob].value = value
        assert words in player.knobs.message.value
        assert (player.knobs.controls[knob].value, sim.table.ids("done")) == (before, [1, 2, 3])


def test_the_button_adds_a_package_at_the_moment_on_show():
    sim = scenario("mapped")
    player = lab.timeline(sim)
    player.step = player.sentences.index("Run 2 ends in success.")
    player.knobs.buttons["Add a package"].click()
    assert sim.table.ids("done") == [1, 2, 3, 4]
    assert list(states(sim.runs[2])) == ["list_ready", "load[0]", "load[1]"]
    assert "You pressed “Add a package”. In the table, row 3 is added." in player.sentences


def test_troubles_get_a_sentence_each():
    tasks = ["a", "b"]
    sim = lab.Scheduler(
        dag_of(tasks, schedule="*/10 * * * *", max_active_runs=1), START, slots=1, paused=True
    )
    sim.at(at(1), sim.unpause)
    sim.at(at(2), lambda: tasks.append("not valid"), "A {bad} `id` appears.")
    sim.at(at(3), tasks.pop)
    told = "\n".join(lab.timeline(sim.run_until(at(12))).sentences)
    for words in (
        "is paused",
        "unpaused",
        "b is ready but must wait",
        "appears",
        "Import error",
        "works again",
        "is not made",
    ):
        assert words in told


def test_a_simulation_that_has_not_begun_can_be_shown():
    player = lab.timeline(lab.Scheduler(dag_of(["a"]), START), step=-1)
    assert "No run was made" in player.sentence


def test_a_very_long_timeline_says_where_it_stops(monkeypatch):
    monkeypatch.setattr(view, "MOST_STEPS", 10)
    player = lab.timeline(scenario("mapped"), step=-1)
    assert (player.last_step, "limit of steps" in player.sentence) == (10, True)


def test_secrets_are_masked_in_an_export(tmp_path):
    sim = lab.Scheduler(
        dag_of(["a"]),
        START,
        variables={"db_password": "tiger-lily-42"},
        watch=lambda: [("key", "tiger-lily-42")],
    )
    text = lab.export(sim.run_until(at(9)), tmp_path / "timeline.html").read_text(encoding="utf-8")
    assert '["key",' in text
    assert "tiger-lily-42" not in text
