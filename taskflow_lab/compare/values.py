"""The rule that turns an XCom into plain JSON. Both sides use it, so it imports nothing from the lab."""

import datetime
import re
from decimal import Decimal
from typing import Any

PRIVATE_XCOM = re.compile(r"skipmixin_key$|_link_")
UNREADABLE = "<cannot be deserialised>"


def plain(value: Any) -> Any:
    """`value` is what a downstream task would get."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        try:
            return [plain(item) for item in sorted(value)]
        except TypeError:
            return sorted((plain(item) for item in value), key=repr)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return str(value) if isinstance(value, Decimal) or not hasattr(value, "item") else value.item()
