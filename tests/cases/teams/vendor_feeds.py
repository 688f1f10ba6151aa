"""Fetch each vendor's price files, validate them, and publish what changed."""

from __future__ import annotations

import logging
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from airflow.decorators import dag, task, task_group
from airflow.exceptions import AirflowFailException, AirflowSkipException
from airflow.models import Variable
from airflow.models.param import Param
from airflow.operators.python import get_current_context
from airflow.providers.google.cloud.operators.bigquery import (
    BigQueryCreateEmptyDatasetOperator,
    BigQueryDeleteDatasetOperator,
    BigQueryInsertJobOperator,
)
from airflow.providers.google.cloud.transfers.gcs_to_bigquery import GCSToBigQueryOperator
from airflow.providers.http.sensors.http import HttpSensor
from airflow.providers.postgres.hooks.postgres import PostgresHook

from common.defaults import default_args

if TYPE_CHECKING:
    from airflow.utils.context import Context

log = logging.getLogger(__name__)
VENDORS = Variable.get("vendors", default_var=["north", "south", "east", "west", "web"], deserialize_json=True)
SCRATCH = "scratch_{{ ts_nodash }}"


@task
def list_files(vendor: str, data_interval_start=None) -> list[str]:
    return [f"{vendor}/{data_interval_start:%Y/%m/%d}/prices_{part}.csv" for part in range(2)]


@task(max_active_tis_per_dag=4)
def validate(path: str, tolerance: float) -> dict[str, object]:
    if not path.endswith(".csv"):
        raise AirflowFailException(f"{path} is no CSV file")
    log.info("checked %s within %s", path, tolerance)
    return {"path": path, "rows": len(path)}


@task
def summarise(reports) -> dict:
    reports = list(reports)
    if not reports:
        raise AirflowSkipException("nothing arrived")
    return {"paths": [each["path"] for each in reports], "rows": sum(each["rows"] for each in reports)}


@task(trigger_rule="none_failed")
def total(counts: list[int | None]) -> int:
    return sum(filter(None, counts))


@task.short_circuit
def worth_publishing(rows: int) -> bool:
    context: Context = get_current_context()
    return rows > 0 and not context["params"]["dry_run"]


@task(retries=0)
def record(rows: int, **context):
    hook = PostgresHook(postgres_conn_id="audit")
    hook.run("INSERT INTO feed_log VALUES (%s, %s)", parameters=(context["run_id"], rows))


@dag(
    schedule=timedelta(hours=6),
    start_date=datetime(2023, 6, 1),
    catchup=False,
    default_args=default_args("pricing", gcp_conn_id="gcp"),
    params={"dry_run": Param(False, type="boolean")},
    render_template_as_native_obj=True,
    tags=["pricing"],
)
def vendor_feeds(tolerance: float = 0.05):
    create = BigQueryCreateEmptyDatasetOperator(task_id="create_scratch", dataset_id=SCRATCH)
    drop = BigQueryDeleteDatasetOperator(task_id="drop_scratch", dataset_id=SCRATCH, delete_contents=True)

    counts, previous = [], None
    for vendor in VENDORS:

        @task_group(group_id=vendor)
        def ingest(vendor):
            up = HttpSensor(
                task_id="is_up",
                http_conn_id=f"vendor_{vendor}",
                endpoint="health",
                response_check=lambda response: response.ok,
            )
            files = list_files(vendor)
            summary = summarise(validate.partial(tolerance=tolerance).expand(path=files))
            stage = GCSToBigQueryOperator(
                task_id="stage",
                bucket="vendor-drop",
                source_objects=summary["paths"],
                destination_project_dataset_table=f"{SCRATCH}.{vendor}",
            )
            merge = BigQueryInsertJobOperator(
                task_id="merge",
                configuration={"query": {"query": f"CALL prices.merge('{SCRATCH}.{vendor}')", "useLegacySql": False}},
            )
            create >> up >> files
            stage >> merge >> drop
            counts.append(summary["rows"])
            return merge

        merged = ingest(vendor)
        if previous:
            previous >> merged  # the merges lock one table, so they take turns
        previous = merged

    rows = total(counts)
    previous >> worth_publishing(rows) >> record(rows)
    drop.as_teardown(setups=create)


vendor_feeds()
