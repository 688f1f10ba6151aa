"""What your framework will do."""

# A file of its own, as the player shows all of it.
from taskflow_lab import DAG, DagRun, task


def goal() -> DagRun:
    with DAG("etl") as etl:

        @task
        def extract() -> int:
            return 3

        @task
        def transform(x: int) -> int:
            return x + 2

        @task
        def load(x: int) -> int:
            return x * 10

        load(transform(extract()))
    return etl.test()
