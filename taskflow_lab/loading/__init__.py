"""Executing DAG files as they are, with their `airflow` imports resolved to the lab."""

from taskflow_lab.loading.dag_file import ParsedFile, load, parse_file, parse_source

__all__ = ["ParsedFile", "load", "parse_file", "parse_source"]
