"""The keys of the context, the data interval on a schedule, and attributes of ti, task and dag_run."""

import pendulum
from airflow.sdk import DAG, task


@task
def keys(**context):
    return sorted(context)


@task
def values(
    ti,
    task,
    dag,
    dag_run,
    data_interval_start,
    data_interval_end,
    task_instance_key_str,
    test_mode,
    try_number,
    params,
):
    return [
        str(data_interval_start),
        str(data_interval_end),
        task_instance_key_str,
        test_mode,
        try_number,
        params,
        ti.max_tries,
        ti.run_id,
        dag_run.conf,
        str(dag_run.logical_date),
        dag_run.run_type == "manual",
        dag_run.dag_id,
        task.task_type,
        task.operator_name,
        task.task_display_name,
        task.params["p"],
        task.doc_md,
        task.pool,
        task.trigger_rule == "all_success",
        sorted(task.upstream_task_ids),
        dag.description,
        sorted(dag.tags),
        dag.dag_display_name,
        str(dag.start_date),
        dag.task_ids,
        dag.catchup,
        task.label,
        task.node_id,
        str(task.start_date),
    ]


with DAG(
    "core_context_values",
    schedule="0 6 * * *",
    start_date=pendulum.datetime(2023, 1, 1, tz="Europe/Oslo"),
    params={"p": 1},
    tags=["b", "a"],
    description="x",
):
    keys() >> values.override(retries=1, retry_delay=0, task_display_name="Shown")()
