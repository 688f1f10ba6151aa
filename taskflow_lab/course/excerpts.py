"""A few lines of the engine, read from its source at the moment they are shown."""

from __future__ import annotations

import inspect
import pkgutil
import textwrap
from dataclasses import dataclass
from typing import Any

from taskflow_lab.course import markup


@dataclass(frozen=True, repr=False)
class Excerpt:
    name: str
    path: str
    source: str

    def __repr__(self) -> str:
        return f"# {self.name}, in {self.path}\n{self.source}"

    def _repr_html_(self) -> str:
        return markup.card(markup.GREY, f"{self.name}, in {self.path}", markup.python(self.source))


def excerpt(target: Any, *, start: str = "", stop: str = "") -> Excerpt:
    """Show a function, method, property or class, given itself or as "package.module:Class.method".

    `start` and `stop` cut it down: from the first line that contains `start`, to the first line from
    there on that contains `stop`.
    """
    found: Any = pkgutil.resolve_name(target) if isinstance(target, str) else target
    found = inspect.unwrap(getattr(found, "fget", found))
    lines = inspect.getsource(found).splitlines()
    first = _line_with(start, lines, 0, found) if start else 0
    last = _line_with(stop, lines, first, found) if stop else len(lines) - 1
    path = found.__module__.replace(".", "/") + ".py"
    return Excerpt(found.__qualname__, path, textwrap.dedent("\n".join(lines[first : last + 1])))


def _line_with(text: str, lines: list[str], first: int, owner: Any) -> int:
    for number in range(first, len(lines)):
        if text in lines[number]:
            return number
    raise LookupError(f"{owner.__qualname__} has no line with {text!r} in the part to be shown.")
