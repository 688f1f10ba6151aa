"""Train a churn model for each market, and promote those that beat the current one."""

import os
from datetime import timedelta

from airflow.contrib.operators.bigquery_operator import BigQueryOperator
from airflow.hooks.base import BaseHook
from airflow.models import DAG, BaseOperator, Variable
from airflow.operators.dummy_operator import DummyOperator
from airflow.operators.python_operator import BranchPythonOperator, PythonOperator
from airflow.providers.cncf.kubernetes.operators.kubernetes_pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.secret import Secret
from airflow.utils.dates import days_ago
from airflow.utils.decorators import apply_defaults
from airflow.utils.helpers import cross_downstream

MARKETS = ["de", "fr", "nl", "pl", "se"]
IMAGE = os.environ.get("CHURN_IMAGE", "churn:stable")
SCORES = {}

args = {
    "owner": "science",
    "start_date": days_ago(2),
    "retries": 1,
    "retry_delay": timedelta(minutes=10),
    "provide_context": True,
    "queue": "large",
    "priority_weight": 5,
}
dag = DAG("churn_model", default_args=args, schedule_interval="@weekly", concurrency=4, default_view="graph")


class RegisterModelOperator(BaseOperator):
    template_fields = ("version",)
    ui_color = "#e8f7e4"

    @apply_defaults
    def __init__(self, market, version, conn_id="registry", *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.market, self.version, self.conn_id = market, version, conn_id

    def execute(self, context):
        host = BaseHook.get_connection(self.conn_id).host
        self.log.info("registering %s %s with %s", self.market, self.version, host)


def evaluate(market, **kwargs):
    metrics = kwargs["ti"].xcom_pull(task_ids="train_" + market) or {}
    SCORES[market] = metrics.get("auc", 0)  # <- global-between-tasks
    return SCORES[market]


def decide(market, **kwargs):
    score = kwargs["ti"].xcom_pull(task_ids=f"evaluate_{market}")
    bar = float(Variable.get("churn_min_auc", default_var=0.8))
    return f"promote_{market}" if score >= bar else f"keep_{market}"


def report(**kwargs):
    rows = kwargs["ti"].xcom_pull(key="row_count")  # <- pull-without-task-ids
    print(kwargs.get("execution_date"), rows, sorted(SCORES.items()))


def count_rows(**kwargs):
    kwargs["ti"].xcom_push(key="row_count", value=1000)


start = DummyOperator(task_id="start", dag=dag)
features = [
    BigQueryOperator(
        task_id="features_%s" % name,
        sql="CALL churn.build_%s('{{ execution_date.strftime(\"%%Y-%%m-%%d\") }}')" % name,
        use_legacy_sql=False,
        dag=dag,
    )
    for name in ("usage", "billing", "support")
]
counted = PythonOperator(task_id="count_rows", python_callable=count_rows, dag=dag)
summary = PythonOperator(task_id="report", python_callable=report, dag=dag)
start >> features >> counted

env = {"RUN": "{{ run_id }}"}
trainings = []
for market in MARKETS:
    env["MARKET"] = market
    train = KubernetesPodOperator(  # <- shared-argument
        task_id="train_" + market,
        name="churn-" + market,
        image=IMAGE,
        env_vars=env,
        secrets=[Secret("env", "REGISTRY_KEY", "registry", "key")],
        do_xcom_push=True,
        is_delete_operator_pod=True,
        dag=dag,
    )
    score = PythonOperator(task_id="evaluate_" + market, python_callable=evaluate, op_args=[market], dag=dag)
    gate = BranchPythonOperator(
        task_id="decide_" + market, python_callable=decide, op_kwargs={"market": market}, dag=dag
    )
    promote = RegisterModelOperator(task_id="promote_" + market, market=market, version="{{ ds_nodash }}", dag=dag)
    keep = DummyOperator(task_id="keep_" + market, dag=dag)
    done = DummyOperator(task_id="done_" + market, dag=dag)  # <- join-after-branch
    train >> score >> gate >> [promote, keep] >> done
    summary.set_upstream(done)
    trainings.append(train)

cross_downstream([counted], trainings)
