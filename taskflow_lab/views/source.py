"""The learner's source, coloured and with secrets masked, and the spans in it that steps point at."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from taskflow_lab.trace.errors import source_name
from taskflow_lab.trace.spans import Source, Span
from taskflow_lab.trace.values import shorten

_LONGEST_LINE = 600
_COLOURS = {
    "Token.Keyword": "keyword",
    "Token.Operator.Word": "keyword",
    "Token.Literal.String": "string",
    "Token.Literal.Number": "number",
    "Token.Comment": "comment",
    "Token.Name.Decorator": "decorator",
    "Token.Name.Function": "definition",
    "Token.Name.Class": "definition",
}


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
        from pygments.lexers.python import PythonLexer

        text = "\n".join(self._mask(line, keep_length=True) for line in source.lines) + "\n"
        colours: dict[object, str] = {}
        lines: list[list[list[str]]] = [[]]
        for _, token, piece in PythonLexer().get_tokens_unprocessed(text):
            if token not in colours:
                colours[token] = next((c for name, c in _COLOURS.items() if str(token).startswith(name)), "")
            for position, part in enumerate(piece.split("\n")):
                if position:
                    lines.append([])
                if lines[-1] and lines[-1][-1][0] == colours[token]:
                    lines[-1][-1][1] += part
                elif part:
                    lines[-1].append([colours[token], part])
        return [_cut(runs) for runs in lines[:-1]]


def _cut(runs: list[list[str]]) -> list[list[str]]:
    room = _LONGEST_LINE
    for position, (colour, text) in enumerate(runs):
        if len(text) >= room:
            return [*runs[:position], [colour, shorten(text + "  ", room)]]
        room -= len(text)
    return runs
