"""Keep Python's garbage collector from searching a growing trace again and again."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_COLLECTIONS_BETWEEN_FULL_ONES = 100


@contextmanager
def rare_full_collections() -> Iterator[None]:
    """A build or a run keeps nearly all that it makes, so a full collection costs time and frees little."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, max(old, _COLLECTIONS_BETWEEN_FULL_ONES))
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)
