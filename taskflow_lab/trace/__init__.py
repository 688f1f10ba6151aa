"""The record of what the engine did: events, where in the source each happened, and their sum."""

from taskflow_lab.trace.log import Trace

__all__ = ["Trace"]
