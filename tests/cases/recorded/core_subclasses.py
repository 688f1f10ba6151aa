"""Subclasses of the standard operators, default_args for their own arguments, and late assignment."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import (
    PythonOperator,
)
from airflow.sdk import (
    DAG,
    BaseOperator,
    task,
)


class Twice(PythonOperator):
    def execute(self, context):
        return super().execute(context) * 2


class Greeting(BashOperator):
    def __init__(self, who="you", **kwargs):
        super().__init__(bash_command=f"echo {who} $AIRFLOW_CTX_TASK_ID", **kwargs)


class Before(BaseOperator):
    template_fields = ["value"]

    def __init__(self, value=None, *args, **kwargs):
        self.value = value
        super().__init__(*args, **kwargs)

    def execute(self, context):
        self.log.info("working")
        return self.value


@task
def from_defaults(who="nobody"):
    return who


@task
async def waiting():
    return 1


with DAG("core_subclasses", default_args={"who": "team"}):
    twice = Twice(task_id="twice", python_callable=lambda: 4)
    Greeting(task_id="greeting")
    late = Before(task_id="late")
    late.value = twice.output
    Before(task_id="early", value=[late.output, from_defaults()])
    Before(task_id="dict", value={"a": 1}, multiple_outputs=True)
    BashOperator(task_id="processed", bash_command="echo 3; echo", output_processor=len)
    BashOperator(task_id="own_env", bash_command="echo [$HOME]$A", env={"A": "1"})
    PythonOperator(task_id="extra_kwargs", python_callable=lambda a: a, op_kwargs={"a": 1, "b": 2})
    PythonOperator(
        task_id="whole_kwargs",
        python_callable=lambda a: a,
        op_kwargs=Before(task_id="source", value={"a": 5}).output,
    )
    waiting()
