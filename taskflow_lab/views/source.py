"""The learner's source, coloured and with secrets masked, and the spans in it that steps point at."""

from __future__ import annotations

import contextlib
import keyword
import tokenize
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from taskflow_lab.trace.errors import source_name
from taskflow_lab.trace.spans import Source, Span
from taskflow_lab.trace.values import shorten

_LONGEST_LINE = 600
_COLOURS = dict.fromkeys(("STRING", "FSTRING_START", "FSTRING_MIDDLE", "FSTRING_END"), "string")
_COLOURS |= {"NUMBER": "number", "COMMENT": "comment"}


class Listings:
    """Numbers each source and span the first time that it is used."""

    def __init__(self, mask: Callable[..., str]) -> None:
        self._mask = mask
        self._sources: dict[Source, int] = {}
        self._spans: dict[tuple[int, ...], int] = {}

    def number(self, span: Span, exact: bool = True) -> int:
        """A span that is not `exact` only shows whereabouts in the code a step belongs."""
        source = self._sources.setdefault(span.source, len(self._sources))
        entry = source, span.line, span.column, span.end_line, span.end_column, int(exact)
        return self._spans.setdefault(entry, len(self._spans))

    def as_data(self) -> dict[str, Any]:
        sources = [
            {"name": self._mask(source_name(source.filename)), "lines": self._coloured(source)}
            for source in self._sources
        ]
        return {"sources": sources, "spans": list(self._spans)}

    def _coloured(self, source: Source) -> list[list[list[str]]]:
        """Each line as runs of [colour, text]."""
        stretches = _coloured_stretches(source.lines)
        listing = []
        for number, line in enumerate(source.lines, start=1):
            text, runs, column = self._mask(line, keep_length=True), [], 0
            for start, end, colour in stretches.get(number, ()):
                runs += [["", text[column:start]], [colour, text[max(start, column) : end]]]
                column = max(column, end)
            listing.append(_cut([run for run in [*runs, ["", text[column:]]] if run[1]]))
        return listing


def _coloured_stretches(lines: Sequence[str]) -> dict[int, list[tuple[int, int, str]]]:
    """By line: start, end and colour. Python's own tokenizer is ready at once, which an export needs."""
    stretches = defaultdict(list)
    colour = previous = ""
    # Source that does not parse is worth showing too. It stays plain from the mistake on.
    with (
        warnings.catch_warnings(action="ignore"),
        contextlib.suppress(tokenize.TokenError, SyntaxError, ValueError),
    ):
        for token in tokenize.generate_tokens((line + "\n" for line in lines).__next__):
            colour, previous = _colour_of(token, previous, colour), token.string
            (first, start), (last, end) = token.start, token.end
            for line in range(first, last + 1) if colour else ():
                stretch = start if line == first else 0, end if line == last else len(lines[line - 1])
                stretches[line].append((*stretch, colour))
    return stretches


def _colour_of(token: tokenize.TokenInfo, previous: str, previous_colour: str) -> str:
    is_name = token.type == tokenize.NAME
    if is_name and keyword.iskeyword(token.string):
        return "keyword"
    if is_name and previous in ("def", "class"):
        return "definition"
    if token.string == "@" and token.line.lstrip().startswith("@"):
        return "decorator"
    if previous_colour == "decorator" and (is_name or token.string == "."):
        return "decorator"
    return _COLOURS.get(tokenize.tok_name[token.type], "")


def _cut(runs: list[list[str]]) -> list[list[str]]:
    room = _LONGEST_LINE
    for position, (colour, text) in enumerate(runs):
        if len(text) >= room:
            return [*runs[:position], [colour, shorten(text + "  ", room)]]
        room -= len(text)
    return runs
