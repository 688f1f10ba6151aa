"""A daily report. When the run dated 1 January starts depends on what a schedule is taken to mean."""

from datetime import datetime

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG


def write_report(day):
    print(f"Report for {day}")


with DAG("daily_report", schedule="@daily", start_date=datetime(2018, 1, 1), catchup=True):
    PythonOperator(task_id="report", python_callable=write_report, op_args=["{{ ds }}"])
