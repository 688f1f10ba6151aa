"""A label that crosses a group's border is attached to the whole group."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Label, TaskGroup, chain


def empty(name):
    return EmptyOperator(task_id=name)


with DAG("out_of"):
    with TaskGroup("g"):
        a, b = empty("a"), empty("b")
    a >> Label("x") >> empty("after")
with DAG("into"):
    with TaskGroup("g"):
        a, b = empty("a"), empty("b")
    empty("before") >> Label("x") >> a
    b << Label("y") << empty("other")
with DAG("groups"):
    with TaskGroup("g") as g:
        empty("a") >> Label("inside") >> empty("b")
        with TaskGroup("n") as n:
            empty("c")
    with TaskGroup("h") as h:
        empty("d")
    n >> Label("x") >> h >> Label("y") >> [empty("e"), empty("f")]
    chain(empty("p"), [Label("1"), Label("2")], [empty("q"), empty("r")])
with DAG("lists"):
    with TaskGroup("g") as g:
        empty("a")
    with TaskGroup("h") as h:
        empty("b")
    empty("start") >> [g, h] >> empty("end")
    with TaskGroup("outer"):
        empty("x")
        void = TaskGroup("void")
    void >> empty("y")
