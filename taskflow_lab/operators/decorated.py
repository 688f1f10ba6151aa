"""The operator behind each `@task` decorator. Importing this makes `task.python` and the rest exist."""

from __future__ import annotations

from typing import Any

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.decorator import DecoratedOperator, task
from taskflow_lab.authoring.templating import Renderer
from taskflow_lab.operators.bash import BashOperator
from taskflow_lab.operators.branch import BranchPythonOperator, ShortCircuitOperator
from taskflow_lab.operators.python import CallsPython, PythonOperator
from taskflow_lab.operators.sensor import PythonSensor


class _PythonDecoratedOperator(DecoratedOperator, PythonOperator):
    custom_operator_name = "@task"


class _BranchPythonDecoratedOperator(DecoratedOperator, BranchPythonOperator):
    custom_operator_name = "@task.branch"


class _ShortCircuitDecoratedOperator(DecoratedOperator, ShortCircuitOperator):
    custom_operator_name = "@task.short_circuit"


class DecoratedSensorOperator(DecoratedOperator, PythonSensor):
    custom_operator_name = "@task.sensor"
    _checks_the_call = False  # in Airflow a wrong call of a sensor shows only when it pokes

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "multiple_outputs": False})


class _BashDecoratedOperator(DecoratedOperator, CallsPython, BashOperator):
    """The function returns a command, which is then rendered and run."""

    custom_operator_name = "@task.bash"
    template_fields = ("op_args", "op_kwargs", "env", "cwd")

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "multiple_outputs": False}, bash_command=None)

    def execute(self, context: Context) -> Any:
        command = self.call_python(context)
        if not isinstance(command, str) or not command.strip():
            raise TypeError("A @task.bash function must return the command to run, as a string.")
        self.bash_command = Renderer(self, context).render_argument("bash_command", command)
        return super().execute(context)


task._operator_classes.update(
    python=_PythonDecoratedOperator,
    branch=_BranchPythonDecoratedOperator,
    short_circuit=_ShortCircuitDecoratedOperator,
    sensor=DecoratedSensorOperator,
    bash=_BashDecoratedOperator,
)
