"""A task that does nothing, for giving a graph its shape."""

from taskflow_lab.authoring.context import Context
from taskflow_lab.authoring.operator import BaseOperator


class EmptyOperator(BaseOperator):
    def execute(self, context: Context) -> None:
        """Succeeds at once."""
