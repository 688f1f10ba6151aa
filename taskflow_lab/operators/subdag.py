"""The operator that ran a whole DAG as one task, until Airflow 3 removed it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from taskflow_lab.authoring import BaseOperator
from taskflow_lab.exceptions import AirflowFailException

if TYPE_CHECKING:
    from taskflow_lab.authoring import DAG

REMOVED = (
    "SubDagOperator was removed in Airflow 3. Use a TaskGroup to group tasks, and .expand() to make one "
    'task for each item. To watch it as it was, use Scheduler(..., airflow="1.10").'
)


class SubDagOperator(BaseOperator):
    """Holds a worker slot and runs the tasks of `subdag` itself. See `scheduler/subdag.py`."""

    def __init__(self, *, subdag: DAG, executor: object = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.subdag = subdag
        self.executor = executor

    def execute(self, context: Mapping[str, Any]) -> None:
        raise AirflowFailException(REMOVED)
