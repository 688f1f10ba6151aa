"""The mistakes that Airflow keeps quiet about. Each rule is one small function in `rules/`."""

from taskflow_lab.findings.checking import check
from taskflow_lab.findings.finding import Finding

__all__ = ["Finding", "check"]
