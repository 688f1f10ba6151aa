"""templates_exts on Python tasks, and a name that ends like a file in a list or dict."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import (
    DAG,
    task,
)


@task(templates_exts=[".py"], templates_dict={"a": "{{ ds }}"})
def show(value, templates_dict=None):
    return [value, templates_dict]


@task.bash(env={"A": "{{ ds }}"}, append_env=True, cwd="/", skip_on_exit_code=[3, 4])
def shell(code):
    return f"echo $A $PWD; exit {code}"


@task.bash
def script():
    return "missing.sh"


with DAG("core_template_files"):
    show("plain")
    show(["missing.py"])
    show("missing.sql")
    shell(0)
    shell(4)
    shell(99)
    script()
    BashOperator(task_id="spaced", bash_command="echo run.sh ")
    BashOperator(task_id="bad_cwd", bash_command="true", cwd="/no/such")
    BashOperator(task_id="number_env", bash_command="echo $A", env={"A": 1})
    BashOperator(task_id="quiet", bash_command="echo a", do_xcom_push=False)
    BashOperator(task_id="lines", bash_command="printf 'a\\n  b  '")
    BashOperator(task_id="never_skip", bash_command="exit 99", skip_on_exit_code=None)
    BashOperator(task_id="stdin", bash_command="kill -9 $$")
