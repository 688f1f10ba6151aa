"""Describing a DAG. Nothing in this package runs a task.

To follow one `@task` call, read decorator.py, operator.py, dag.py and xcom_arg.py, in that order.
"""

from taskflow_lab.authoring.dag import DAG
from taskflow_lab.authoring.operator import BaseOperator

__all__ = ["DAG", "BaseOperator"]
