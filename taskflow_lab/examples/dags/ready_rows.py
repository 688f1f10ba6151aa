"""One top-level task for each ready row. A row stops being ready as soon as its own task starts."""

from datetime import datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Variable

from taskflow_lab.examples import PkgTable

PKG_TABLE = PkgTable(Variable.get("pkg_db"))


def load_package(pkg_id):
    PKG_TABLE.load(pkg_id)


with DAG("warehouse", schedule="*/10 * * * *", start_date=datetime(2018, 1, 1), catchup=False):
    begin = EmptyOperator(task_id="begin")
    for pkg_id in PKG_TABLE.ids("ready"):
        begin >> PythonOperator(task_id=f"pkg_{pkg_id}", python_callable=load_package, op_args=[pkg_id])
