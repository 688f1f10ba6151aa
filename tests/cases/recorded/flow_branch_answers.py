"""Tuples, sets, repeated ids and a branch with no children."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import DAG, task


@task.branch
def choose(answer):
    return answer


for dag_id, answer in (
    ("a_tuple", ("a", "b")),
    ("a_set", {"a"}),
    ("repeated", ["a", "a"]),
    ("empty_text", ""),
    ("a_dict", {"a": 1}),
    ("with_none", ["a", None]),
    ("zero", 0),
):
    with DAG(dag_id):
        choose(answer) >> [EmptyOperator(task_id="a"), EmptyOperator(task_id="b")]
with DAG("childless"):
    choose(None)
    choose("choose")
    ShortCircuitOperator(task_id="gate", python_callable=lambda: 0)
