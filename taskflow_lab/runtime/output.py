"""What a task prints or logs goes into the trace, up to a limit, and not to the screen."""

from __future__ import annotations

import codecs
import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from taskflow_lab.limits import MAX_OUTPUT_CHARACTERS

CUT_MARK = f"\n[output cut at the limit of {MAX_OUTPUT_CHARACTERS:,} characters]\n"
_SEPARATE_PIECES = 50
_Decoder = codecs.getincrementaldecoder("utf-8")


class CapturedOutput(io.BytesIO):
    """While open, stands in for stdout and stderr. `emit` gets each of the first lines, then the rest."""

    def __init__(self, emit: Callable[[str], None]) -> None:
        self._emit = emit
        self._decoder = _Decoder("backslashreplace")
        self._pending = ""
        self._room = MAX_OUTPUT_CHARACTERS
        self._pieces = 0
        self._stream = io.TextIOWrapper(self, "utf-8", "backslashreplace", newline="\n", write_through=True)

    def close(self) -> None:
        """A task may close its stdout, or keep it for later. Neither should break anything."""

    def write(self, data: Any) -> int:
        if self._room >= 0:
            text = self._decoder.decode(data[: 4 * self._room + 4])
            self._pending += text if len(text) <= self._room else text[: self._room] + CUT_MARK
            self._room -= len(text)
            if self._pending.endswith("\n") and self._pieces < _SEPARATE_PIECES:
                self._emit_pending()
        return len(data)

    def _emit_pending(self) -> None:
        text, self._pending = self._pending, ""
        if text:
            self._pieces += 1
            self._emit(text)

    @contextmanager
    def capturing(self) -> Iterator[None]:
        saved = sys.stdout, sys.stderr
        sys.stdout = sys.stderr = self._stream
        try:
            with logs_to_stdout():
                yield
        finally:
            sys.stdout, sys.stderr = saved
            self._emit_pending()


class _PrintHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(f"{record.levelname} {self.format(record)}")
        except Exception:
            self.handleError(record)


_HANDLER = _PrintHandler()


@contextmanager
def logs_to_stdout() -> Iterator[None]:
    """As on a worker, whatever is logged at INFO or above is part of the task's output."""
    root = logging.root
    if _HANDLER in root.handlers:
        yield
        return
    handlers, level = root.handlers, root.level
    root.handlers = [_HANDLER]
    root.setLevel(logging.INFO)
    try:
        yield
    finally:
        root.handlers = handlers
        root.setLevel(level)
