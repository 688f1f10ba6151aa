"""Time in a run. Waiting costs nothing: the clock is simply moved."""

from datetime import datetime, timedelta


class VirtualClock:
    def __init__(self, now: datetime) -> None:
        self.now = now

    def sleep(self, seconds: float) -> None:
        self.now += timedelta(seconds=seconds)
