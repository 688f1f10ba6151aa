"""Pulls of stored None, of other indexes, of no tasks, and keys that are not strings."""

from airflow.sdk import DAG, task


@task
def source(ti=None):
    ti.xcom_push("nothing", None)
    return 0


@task
def pull(ti=None):
    return [
        ti.xcom_pull("source", key="nothing"),
        ti.xcom_pull([]),
        ti.xcom_pull("source", map_indexes=[-1]),
        ti.xcom_pull("source", map_indexes=None),
        ti.xcom_pull(["source"], map_indexes=-1),
        ti.xcom_pull("source", dag_id="nope"),
        ti.xcom_pull("source", include_prior_dates=True),
    ]


@task
def pull_any_key(ti=None):
    return [ti.xcom_pull("source", key=None)]


@task
def push(key, ti=None):
    ti.xcom_push(key, 1)


@task
def echo(value):
    return [value]


with DAG("core_pull_more"):
    result = source()
    result >> [pull(), pull_any_key()]
    echo(result["nothing"])
    for key in 5, "", "a/b c":
        push(key)
