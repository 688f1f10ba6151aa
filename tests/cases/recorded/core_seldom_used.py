from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, TaskGroup, task


class Wrapping(PythonOperator):
    def execute_callable(self):
        return ["around", super().execute_callable()]


with DAG("seldom_used") as dag:
    with TaskGroup("outer") as outer:
        with TaskGroup("inner") as inner:
            deep = EmptyOperator(task_id="deep")
        shallow = EmptyOperator(task_id="shallow")

    @task
    def echo(value):
        return value

    @task
    def address(n, ti=None):
        return [ti.log_url, ti.mark_success_url]

    @task
    def about_the_run(dag_run=None):
        kind = dag_run.run_type
        return [f"{kind}", str(kind), kind == "manual", kind.value, dag_run.clear_number, dag_run.note]

    address.expand(n=[1, 2])
    address(0)
    about_the_run()
    echo("{{ dag_run.run_type }} {{ inlets }} {{ outlets }} {{ dag_run.partition_key }}")
    echo([each.task_id for each in outer.iter_tasks()])
    echo([outer.has_task(deep), inner.has_task(shallow), inner.dag_id, deep.get_dag() is dag])
    echo([dag.has_task_group("outer.inner"), dag.has_task_group("inner")])
    Wrapping(task_id="wrapped", python_callable=lambda x, ds: [x, ds], op_args=[1])
