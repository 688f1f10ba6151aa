"""One top-level task for each row that is ready or loading, so no task vanishes while it runs."""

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
    for pkg_id in PKG_TABLE.ids("ready", "loading"):
        begin >> PythonOperator(task_id=f"pkg_{pkg_id}", python_callable=load_package, op_args=[pkg_id])
