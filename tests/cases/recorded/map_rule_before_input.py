"""A mapped task that its rule skips in the round in which its input is blocked."""

from airflow.sdk import DAG, task


@task
def invert(n):
    return [12 // n]


with DAG("map_rule_before_input"):
    mixed = invert.override(task_id="a_mixed").expand(n=[1, 0])
    source = mixed >> invert.override(task_id="c_source")(1)
    mixed >> invert.override(task_id="b_consumer", trigger_rule="all_failed").expand(n=source)
