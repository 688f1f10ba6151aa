"""`@dag`: a thin wrapper that runs a function's body inside `with DAG(...)` each time it is called."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from taskflow_lab.authoring.context import record
from taskflow_lab.authoring.dag import DAG
from taskflow_lab.authoring.signatures import signature_of
from taskflow_lab.trace.events import DagFunctionDecorated
from taskflow_lab.trace.spans import function_span


def dag(dag_id_or_func: Any = None, **settings: Any) -> Any:
    """Turn a function into a factory of DAGs. Its arguments become the DAG's params."""
    given_id = settings.pop("dag_id", dag_id_or_func if isinstance(dag_id_or_func, str) else None)

    def decorate(function: Callable[..., Any]) -> Callable[..., DAG]:
        dag_id = given_id or function.__name__

        @functools.wraps(function)
        def factory(*args: Any, **kwargs: Any) -> DAG:
            call = signature_of(function).bind(*args, **kwargs)
            call.apply_defaults()
            new_dag = DAG(dag_id, **settings)
            new_dag.doc_md = new_dag.doc_md or function.__doc__
            new_dag._entered_via = "@dag"
            with new_dag:
                function(**{name: new_dag.param(name, value) for name, value in call.arguments.items()})
            return new_dag

        record(DagFunctionDecorated(function.__name__, dag_id, span=function_span(function)))
        return factory

    return decorate(dag_id_or_func) if callable(dag_id_or_func) else decorate
