"""Today's way: a task reads the table while the run is going, so every parse gives the same DAG."""

from datetime import datetime

from airflow.sdk import Variable, dag, task

from taskflow_lab.examples import PkgTable

PKG_TABLE = PkgTable(Variable.get("pkg_db"))


@dag(schedule="*/10 * * * *", start_date=datetime(2018, 1, 1), catchup=False)
def warehouse():
    @task
    def list_ready():
        return PKG_TABLE.ids("ready")

    @task
    def load(pkg_id):
        PKG_TABLE.load(pkg_id)

    load.expand(pkg_id=list_ready())


warehouse()
