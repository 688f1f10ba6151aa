"""Mapping over several results, over mapped results with gaps, with retries, rules and sensors."""

from airflow.sdk import DAG, PokeReturnValue, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException


@task
def echo(n):
    if n == "skip":
        raise AirflowSkipException
    if n == "fail":
        raise ValueError
    return n


@task
def add(a, b, ti=None):
    return [a, b, ti.map_index]


@task
def rest(**kwargs):
    return kwargs["z"]


@task.sensor(poke_interval=0.01)
def ready(n):
    return PokeReturnValue(True, n)


@task.bash
def shell(n):
    return f"echo {n}"


@task(map_index_template="{{ name }}")
def named(n):
    get_current_context()["name"] = n
    return n


@task(map_index_template="{{ nope }}")
def misnamed(n):
    return n


@task
def as_dict(n) -> dict:
    return {"k": n}


with DAG("map_more"):
    left, right = echo.override(task_id="left")([1, 2]), echo.override(task_id="right")({"x": 1})
    add.expand(a=left, b=right)
    add.expand(a=left, b=[])
    add.expand(a=left, b=left)
    add.partial(b=left).expand(a=[0])
    gaps = echo.override(task_id="gaps").expand(n=[1, None, 3])
    echo.override(task_id="after_gaps").expand(n=gaps)
    mixed = echo.override(task_id="mixed").expand(n=[1, "skip", "fail"])
    echo.override(task_id="after_mixed", trigger_rule="all_done").expand(n=mixed)
    echo.override(task_id="after_all_none").expand(n=echo.override(task_id="nones").expand(n=[None]))
    echo.override(task_id="after_empty", trigger_rule="all_done").expand(
        n=echo.override(task_id="empty").expand(n=[])
    )
    rest.expand(z=[1])
    ready.expand(n=[1, 2])
    shell.expand(n=left)
    named.expand(n=["a"])
    misnamed.expand(n=["a"])
    echo.override(task_id="over_dicts").expand(n=as_dict.expand(n=[1, 2]))
    echo.override(task_id="over_outputs").expand(n=as_dict(1))
    add.override(task_id="kwargs_mapped").expand_kwargs(left.map(lambda n: {"a": n, "b": 0}))
    add.override(task_id="kwargs_bad").expand_kwargs(left)
    add.override(task_id="kwargs_loose").partial(a=0).expand_kwargs([{"a": 1, "b": 2}], strict=False)
    echo.override(task_id="map_raises").expand(n=left.map(lambda n: 1 // (n - 1)))
    echo.override(task_id="zip_of_text").expand(n=left.zip(echo.override(task_id="text")("ab")))
    echo.override(task_id="too_long").expand(n=task(task_id="long")(lambda: [0] * 1025)())
