"""The keys of the context, the data interval on a schedule, and attributes of ti, task and dag_run."""

import pendulum
from airflow.sdk import DAG, task


@task
def keys(**context):
    return sorted(context)


@task
def show(text):
    return text


EXPRESSIONS = [
    "data_interval_start",
    "data_interval_end",
    "task_instance_key_str",
    "params",
    "ti.max_tries",
    "ti.run_id",
    "dag_run.conf",
    "dag_run.logical_date.isoformat()",
    "dag_run.run_type == 'manual'",
    "dag_run.dag_id",
    "task.task_type",
    "task.operator_name",
    "task.task_display_name",
    "task.params['p']",
    "task.doc_md",
    "task.pool",
    "task.trigger_rule == 'all_success'",
    "task.downstream_task_ids | length",
    "dag.description",
    "dag.tags | sort",
    "dag.dag_display_name",
    "dag.start_date",
    "dag.catchup",
    "dag.schedule",
    "task.label",
    "task.node_id",
    "task.start_date",
    "ti.task.task_id",
    "dag.owner",
    "task.task_group.group_id",
    "task.python_callable.__name__",
    "dag.timezone.name",
]
with DAG(
    "core_context_values",
    schedule="0 6 * * *",
    start_date=pendulum.datetime(2023, 1, 1, tz="Europe/Oslo"),
    params={"p": 1},
    tags=["b", "a"],
    description="x",
):
    keys()
    for expression in EXPRESSIONS:
        show("{{ " + expression + " }}")
