"""Returning, slicing and printing the lazy results of mapped tasks and of map, zip and concat."""

from airflow.sdk import DAG, task


@task
def echo(n):
    return n


@task
def look(values):
    return [list(values), len(values), isinstance(values, list)]


@task
def sliced(values):
    return [values[1:], values[::-1], values == [1, 2, 3], 2 in values, bool(values)]


with DAG("map_lazy_results"):
    many, numbers = (
        echo.override(task_id="many").expand(n=[1, 2, 3]),
        echo.override(task_id="numbers")([4, 5]),
    )
    echo.override(task_id="passed_on")(many)
    echo.override(task_id="passed_on_inside")({"all": many})
    echo.override(task_id="map_passed_on")(numbers.map(lambda n: str(n)))
    sliced(many)
    look(numbers.map(lambda n: str(n)))
    look(numbers.zip(many))
    look(many.concat(numbers))
    echo.override(task_id="over_zip").expand(n=many.zip(numbers))
    echo.override(task_id="over_map").expand(n=many.map(lambda n: n + 1))
