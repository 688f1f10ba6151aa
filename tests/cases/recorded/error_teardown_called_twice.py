"""A @teardown function can be called only once."""

from airflow.sdk import DAG, teardown


@teardown
def clean():
    return 1


with DAG("error_teardown_called_twice"):
    clean()
    clean()
