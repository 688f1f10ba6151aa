"""What a task prints or logs goes into the trace, up to a limit, and not to the screen."""

from __future__ import annotations

import codecs
import io
import logging
import sys
from collections.abc import Callable
from typing import Any, Self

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

    def __enter__(self) -> Self:
        self._saved = sys.stdout, sys.stderr
        sys.stdout = sys.stderr = self._stream
        return self

    def __exit__(self, *error: object) -> None:
        sys.stdout, sys.stderr = self._saved
        self._emit_pending()


class _PrintHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(f"{record.levelname} {self.format(record)}")
        except Exception:
            self.handleError(record)


_HANDLER = _PrintHandler()


class logs_to_stdout:
    """As on a worker, whatever is logged at INFO or above is part of the task's output."""

    def __enter__(self) -> None:
        root = logging.root
        # Setting a level is slow, so a whole run is wrapped once and the blocks inside it do nothing.
        self._saved = None if _HANDLER in root.handlers else (root.handlers, root.level)
        if self._saved:
            root.handlers = [_HANDLER]
            root.setLevel(logging.INFO)

    def __exit__(self, *error: object) -> None:
        if self._saved:
            logging.root.handlers, level = self._saved
            logging.root.setLevel(level)
