"""Catchup makes a run for every missed day, and LatestOnlyOperator lets only the newest do the work."""

from datetime import datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.latest_only import LatestOnlyOperator
from airflow.sdk import DAG

with DAG("dashboard", schedule="@daily", start_date=datetime(2018, 1, 1), catchup=True):
    latest_only = LatestOnlyOperator(task_id="latest_only")
    refresh = EmptyOperator(task_id="refresh")
    tidy_up = EmptyOperator(task_id="tidy_up", trigger_rule="all_done")
    latest_only >> refresh >> tidy_up
