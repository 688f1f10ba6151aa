"""Floats that JSON lacks, big integers, enums, UUIDs, named tuples, zones and naive datetimes."""

import collections
import enum
import uuid
from datetime import datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import pendulum
from airflow.sdk import DAG, task


class Colour(str, enum.Enum):
    RED = "red"


class Plain(enum.Enum):
    ONE = 1


VALUES = {
    "nan": [float("nan")],
    "inf": {"a": float("inf")},
    "big": [10**30],
    "str_enum": Colour.RED,
    "plain_enum": Plain.ONE,
    "uuid": uuid.UUID(int=5),
    "named": collections.namedtuple("P", "x y")(1, 2),
    "ordered": collections.OrderedDict(b=1, a=2),
    "counter": collections.Counter("aab"),
    "deque": collections.deque([1]),
    "naive": datetime(2024, 1, 2, 3, 4),
    "zone": datetime(2024, 1, 2, tzinfo=ZoneInfo("Europe/Oslo")),
    "pendulum": pendulum.datetime(2024, 1, 2, tz="Asia/Tokyo"),
    "time": time(1, 2),
    "duration": pendulum.duration(days=1),
    "pendulum_date": pendulum.date(2024, 1, 2),
    "decimal": Decimal("1.50"),
    "keys": {"a": 1}.keys(),
    "complex": 1j,
    "tuple_key": {(1, 2): 3},
    "unicode": "ключ 🙂",
    "numeric_text": "12",
    "true_text": "true",
    "true": True,
}


@task
def make(kind):
    return VALUES[kind]


@task
def show(value):
    return [type(value).__name__, str(value)]


with DAG("serialise_odd_values"):
    for kind in VALUES:
        show.override(task_id=f"show_{kind}")(make.override(task_id=kind)(kind))
