"""Positional-only, keyword-only, star arguments, wrappers, partials and context names in odd places."""

import functools

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, get_current_context, task


def wrapped(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return ["wrapped", function(*args, **kwargs)]

    return wrapper


@task
@wrapped
def inner(x, ds=None):
    return [x, ds]


@task
def only(a, /, b, *, c, ds):
    return [a, b, c, ds]


@task
def before(ds, x):
    return [ds, x]


@task
def stars(*items, **context):
    return [items, context["extra"], context["ds"]]


@task
def mutate(items, params=None):
    items.append(1)
    params["n"] = 2
    return items


@task
def sees(a):
    return get_current_context()["a"]


@task
def generator():
    yield 1


class Callable:
    def __call__(self, ds):
        return ds


with DAG("core_function_shapes", params={"n": 1}):
    inner(1)
    only(1, 2, c=3)
    before(x=1)
    stars(1, 2, extra=3)
    sees(a=1)
    generator()
    shared = []
    mutate(shared) >> mutate(shared)
    PythonOperator(task_id="partial", python_callable=functools.partial(lambda a, ds: [a, ds], 1))
    PythonOperator(task_id="object", python_callable=Callable())
    PythonOperator(task_id="too_few", python_callable=lambda a: a)
    PythonOperator(task_id="builtin", python_callable=len, op_args=[[1]])
    PythonOperator(task_id="context_kw", python_callable=lambda context: 1)
    PythonOperator(
        task_id="whole_args",
        python_callable=lambda a, b: a + b,
        op_args=task(task_id="pair")(lambda: (1, 2))(),
    )
