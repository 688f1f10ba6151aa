"""A pytest plugin: nbval compares the text form of every output, and leaves its picture alone.

Pictures hold coordinates that depend on the machine's fonts. Each has a text form that says what it shows.
"""

import pytest
from nbval.plugin import IPyNbFile


def pytest_collectstart(collector: pytest.Collector) -> None:
    if isinstance(collector, IPyNbFile):
        collector.skip_compare += ("text/html", "image/svg+xml")
