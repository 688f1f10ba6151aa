"""XComArgs as items of a literal list, and as values in expand_kwargs."""

from airflow.sdk import DAG, literal, task


@task
def echo(n):
    return n


@task
def kind(n):
    return type(n).__name__


with DAG("map_references_in_literals"):
    a, b, d = echo(1), echo(2), echo({"n": 7})
    echo.override(task_id="items").expand(n=[a, b])
    kind.override(task_id="kwargs_values").expand_kwargs([{"n": a}, {"n": [b]}])
    echo.override(task_id="kwargs_items").expand_kwargs([d, {"n": 8}])
    echo.override(task_id="kwargs_rendered").expand_kwargs(echo(literal([{"n": "{{ ds }}"}])))
    echo.override(task_id="over_tuple").expand(n=echo((1, 2)))
    echo.override(task_id="over_set").expand(n=echo({1, 2}))
    echo.override(task_id="dict_map").expand(n=echo({"k": 1}).map(lambda n: str(n)))
    echo.override(task_id="dict_concat").expand(n=echo({"k": 1}).concat(echo([2])))
