"""Load yesterday's exports into Redshift, rebuild the marts and refresh the dashboards."""

from datetime import timedelta
from pathlib import Path

import pendulum
from airflow import DAG
from airflow.models.baseoperator import chain
from airflow.operators.bash import BashOperator
from airflow.operators.email import EmailOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator, PythonOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.postgres.operators.postgres import PostgresOperator
from airflow.providers.slack.operators.slack_webhook import SlackWebhookOperator
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup
from airflow.utils.trigger_rule import TriggerRule

from common.defaults import STAGE, default_args
from common.loading import Table, load_table

TABLES = [
    Table("customers"),
    Table("orders", key="order_id"),
    Table("order_lines", key="line_id"),
    Table("payments"),
    Table("refunds"),
    Table("shipments"),
    Table("products", key="sku", incremental=False),
    Table("stores", incremental=False),
]
MARTS = {
    "revenue": ["orders", "order_lines", "payments", "refunds"],
    "retention": ["customers", "orders"],
    "delivery": ["shipments", "stores"],
    "stock": ["products", "order_lines"],
}


def open_batch(logical_date, **_):
    return int(logical_date.strftime("%Y%m%d"))


def choose_maintenance(**context):
    if context["logical_date"].weekday() == 6:
        return "maintenance.vacuum"
    return "maintenance.analyze"


with DAG(
    dag_id="warehouse_daily",
    description="Exports to marts",
    doc_md=__doc__,
    default_args=default_args("analytics", conn_id="redshift", sla=timedelta(hours=4)),
    schedule_interval="30 2 * * *",
    start_date=pendulum.datetime(2022, 3, 1, tz="Europe/Berlin"),
    catchup=False,
    max_active_runs=1,
    dagrun_timeout=timedelta(hours=8),
    template_searchpath=[str(Path(__file__).parent / "sql")],
    tags=["warehouse", STAGE],
) as dag:
    exports_done = ExternalTaskSensor(
        task_id="exports_done",
        external_dag_id="shop_exports",
        execution_delta=timedelta(minutes=90),
        allowed_states=["success"],
        mode="reschedule",
    )
    batch = PythonOperator(task_id="open_batch", python_callable=open_batch)

    with TaskGroup("load") as load:
        loads = {table.name: load_table(table, "{{ var.value.get('lake_bucket', 'lake') }}") for table in TABLES}

    with TaskGroup("marts") as marts:
        for name, needs in MARTS.items():
            mart = PostgresOperator(
                task_id=name,
                postgres_conn_id="redshift",
                sql="warehouse/mart.sql",
                params={"mart": name},
                trigger_rule=TriggerRule.NONE_FAILED,
            )
            for need in needs:
                loads[need] >> mart

    with TaskGroup("maintenance") as maintenance:
        choose = BranchPythonOperator(task_id="choose", python_callable=choose_maintenance)
        vacuum = PostgresOperator(task_id="vacuum", sql="VACUUM;", autocommit=True)
        analyze = PostgresOperator(task_id="analyze", sql="ANALYZE;")
        done = EmptyOperator(task_id="done", trigger_rule=TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS)
        choose >> Label("Sundays") >> vacuum >> done
        choose >> analyze >> done

    stamp = BashOperator(
        task_id="stamp",
        bash_command="echo \"batch $BATCH for {{ ds }}\"",
        env={"BATCH": "{{ ti.xcom_pull(task_ids='open_batch') }}"},
        append_env=True,
    )
    dashboards = TriggerDagRunOperator(
        task_id="refresh_dashboards", trigger_dag_id="dashboards", conf={"batch": batch.output}
    )
    mail = EmailOperator(
        task_id="mail", to="finance@example.com", subject="Marts for {{ ds }}", html_content="Ready."
    )
    alert = SlackWebhookOperator(
        task_id="alert",
        slack_webhook_conn_id="alerts",
        message="{{ dag.dag_id }} failed in {{ run_id }}",
        trigger_rule=TriggerRule.ONE_FAILED,
    )

    chain(exports_done, batch, load)
    marts >> maintenance >> stamp >> [dashboards, mail, alert]
