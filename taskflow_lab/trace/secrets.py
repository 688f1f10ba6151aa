"""Values that must not leave the machine: those of variables and params with a secret-sounding name.

As in Airflow, the list belongs to the process, since a file may read a variable before any DAG exists.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from taskflow_lab.limits import MAX_NESTING
from taskflow_lab.trace.values import CUT

MASK = "***"
# A name is secret if it contains one of these, as in Airflow 3.2.1's default configuration.
_SECRET_NAME = re.compile(
    "access_key|api_?key|authorization|connection_string|keyfile_dict|pass(phrase|wd|word)"
    "|private_key|prox(y|ies)|secret|service_account|token",
    re.IGNORECASE,
)
_SHORTEST_FRAGMENT = 4
_LONGEST_FRAGMENT = 1_000

known_secrets: dict[str, None] = {}


def is_secret_name(name: object) -> bool:
    return isinstance(name, str) and _SECRET_NAME.search(name) is not None


def remember_secrets(name: object, value: Any, *, inside_secret: bool = False, depth: int = 0) -> None:
    """Note `value` if `name` is secret, and likewise for the entries inside it."""
    secret = inside_secret or is_secret_name(name)
    if isinstance(value, Mapping | list | tuple) and depth < MAX_NESTING:
        entries = value.items() if isinstance(value, Mapping) else enumerate(value)
        for key, item in entries:
            remember_secrets(key, item, inside_secret=secret, depth=depth + 1)
    elif secret and type(value) in (str, int, float) and str(value).strip():
        known_secrets[str(value)] = None


def masker() -> Callable[..., str]:
    """A function `mask(text, keep_length=False)`. Keep the length in source, where spans count columns."""
    spellings = {
        spelling for secret in known_secrets for spelling in _spellings_of(secret) if spelling.strip()
    }
    longest_first = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
    pattern = re.compile("|".join(map(_pattern_for, longest_first)) or "(?!)")

    def mask(text: str, keep_length: bool = False) -> str:
        text = pattern.sub(lambda found: "*" * len(found[0]) if keep_length else MASK, text)
        if keep_length or CUT not in text:
            return text
        *cut_parts, rest = text.split(CUT)
        return CUT.join([*(_mask_cut_end(part, longest_first) for part in cut_parts), rest])

    return mask


def _spellings_of(secret: str) -> list[str]:
    """The secret as it is, as Python or JSON escapes it, and each of those inside a repr."""
    escaped = [repr(secret), ascii(secret), json.dumps(secret), repr(secret.encode(errors="replace"))[1:]]
    once = [secret, *secret.splitlines(), *(text[1:-1] for text in escaped)]
    return once + [repr(text)[1:-1] for text in once]


def _pattern_for(spelling: str) -> str:
    # A very short secret is masked only as a whole word, or it would blot out half of every sentence.
    escaped = re.escape(spelling)
    return escaped if len(spelling) > _SHORTEST_FRAGMENT else rf"(?<![^\W_]){escaped}(?![^\W_])"


def _mask_cut_end(text: str, spellings: list[str]) -> str:
    """Shortening can cut a secret in two, leaving its beginning just before the cut mark."""
    for spelling in spellings:
        start = text.find(spelling[:_SHORTEST_FRAGMENT], max(0, len(text) - _LONGEST_FRAGMENT))
        while start >= 0 and len(spelling) > _SHORTEST_FRAGMENT:
            if spelling.startswith(text[start:]):
                return text[:start] + MASK
            start = text.find(spelling[:_SHORTEST_FRAGMENT], start + 1)
    return text
