"""`with` on a teardown or setup wires the tasks made inside, also when nested."""

from airflow.sdk import DAG, TaskGroup, task


@task
def step(ok=True):
    assert ok


def named(name, ok=True):
    return step.override(task_id=name)(ok)


with DAG("teardown"):
    with named("down").as_teardown(setups=named("up")):
        named("a") >> named("b", False) >> named("c")
        named("alone")
with DAG("setup"):
    up = named("up").as_setup()
    up >> named("down").as_teardown()
    with up:
        named("a")
with DAG("nested"):
    with named("outer_down").as_teardown(setups=named("outer_up")):
        named("before")
        with named("inner_down").as_teardown(setups=named("inner_up")):
            named("inside")
        named("after")
with DAG("earlier"):
    earlier = named("earlier")
    with named("up").as_setup() >> named("down").as_teardown() as scope:
        named("a") << named("b")
        scope.add_task(earlier)
with DAG("with_argument"):
    up = named("up")
    with step.override(task_id="down")(True).as_teardown(setups=up):
        up >> named("a")
        up >> named("b")
        with TaskGroup("g"):
            named("c")
with DAG("in_group"):
    with TaskGroup("g") as group:
        up = named("up")
        up >> named("work") >> named("down", False).as_teardown(setups=up)
    group >> named("next")
