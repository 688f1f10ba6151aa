"""How a try is going, between its start and its end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from taskflow_lab.authoring.context import Context, TaskContext, alone_in
from taskflow_lab.exceptions import DownstreamTasksSkipped
from taskflow_lab.runtime.output import CapturedOutput, logs_to_stdout
from taskflow_lab.trace.events import Cause


@dataclass
class Outcome:
    context: Context
    output: CapturedOutput
    result: Any = None
    error: BaseException | None = None
    stage: Literal["rendering", "executing", "pushing"] = "rendering"
    cause: Cause | None = None

    def attempt(self, work: Callable[[Outcome], object]) -> None:
        """Run the learner's code. Whatever it raises fails the try and nothing else, apart from Ctrl-C."""
        try:
            with alone_in(TaskContext, self.context), self.output, logs_to_stdout():
                work(self)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.error = error

    @property
    def went_well(self) -> bool:
        """A branch ends by raising its choice, which is no failure."""
        return self.error is None or isinstance(self.error, DownstreamTasksSkipped)

    @property
    def tasks_to_skip(self) -> Sequence[str]:
        return self.error.tasks if isinstance(self.error, DownstreamTasksSkipped) else ()

    def is_from(self, stand_in: Literal["supplied", "placeholder"]) -> bool:
        return self.cause is not None and self.cause.kind == stand_in
