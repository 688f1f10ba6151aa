"""Every task is given the same dict, and the loop overwrites its one key."""

from datetime import datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Variable

from taskflow_lab.examples import PkgTable

PKG_TABLE = PkgTable(Variable.get("pkg_db"))


def load_package(settings):
    print(f"Loading package {settings['pkg_id']}")
    PKG_TABLE.load(settings["pkg_id"])


with DAG("warehouse", schedule="*/10 * * * *", start_date=datetime(2018, 1, 1), catchup=False):
    begin = EmptyOperator(task_id="begin")
    settings = {}
    for pkg_id in PKG_TABLE.ids("ready", "loading"):
        settings["pkg_id"] = pkg_id
        begin >> PythonOperator(task_id=f"pkg_{pkg_id}", python_callable=load_package, op_args=[settings])
