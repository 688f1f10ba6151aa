"""Dates as Airflow keeps them: pendulum values in UTC. One with no zone is taken to be in UTC."""

from __future__ import annotations

from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, overload

if TYPE_CHECKING:
    from pendulum import DateTime


@overload
def to_utc(moment: None) -> None: ...
@overload
def to_utc(moment: datetime) -> DateTime: ...
def to_utc(moment: datetime | None) -> DateTime | None:
    if moment is None:
        return None
    import pendulum

    if isinstance(moment, pendulum.DateTime) and moment.tzinfo is pendulum.UTC:
        return moment
    if not isinstance(moment, datetime):
        # The type is that of Airflow's error, which comes from asking the value for its `utcoffset`.
        raise AttributeError(f"A datetime is needed here, not the {type(moment).__name__} {moment!r}.")
    utc = moment.astimezone(UTC) if moment.tzinfo else moment
    return pendulum.DateTime(*utc.timetuple()[:6], utc.microsecond, tzinfo=pendulum.UTC)


def parse_date(text: str) -> DateTime:
    """ISO 8601 text, keeping its offset."""
    import pendulum

    return pendulum.instance(datetime.fromisoformat(text.strip()))


def zone_of(moment: datetime | None) -> tzinfo:
    return getattr(moment, "tzinfo", None) or UTC
