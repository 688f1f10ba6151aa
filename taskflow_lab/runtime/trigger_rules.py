"""Trigger rules: from the states of a task's parents to what happens to the task."""

from __future__ import annotations

from typing import NamedTuple

from taskflow_lab.states import FAILED_STATES, FINISHED_STATES, TriggerRule
from taskflow_lab.states import TaskInstanceState as State

_NONE_ENDED = dict.fromkeys(FINISHED_STATES, 0)


class Tally:
    """How many parent instances a task has, and how those that are finished ended."""

    def __init__(self) -> None:
        self.total = self.setups = 0
        self.ended = _NONE_ENDED.copy()
        self.setups_ended = _NONE_ENDED.copy()

    def count(self, state: State | None, is_setup: bool, times: int = 1) -> None:
        self.total += times
        self.setups += times * is_setup
        if state in FINISHED_STATES and state:
            self.ended[state] += times
            self.setups_ended[state] += times * is_setup


class Verdict(NamedTuple):
    """The task's next state, and the states of the parents that brought it about."""

    state: State
    because_of: frozenset[State] = FINISHED_STATES


_SUCCESS, _SKIPPED = frozenset({State.SUCCESS}), frozenset({State.SKIPPED})
RUN = Verdict(State.SCHEDULED)
SKIP = Verdict(State.SKIPPED)
BLOCK = Verdict(State.UPSTREAM_FAILED)
PASS_ON_FAILURE = Verdict(State.UPSTREAM_FAILED, FAILED_STATES)
PASS_ON_SKIP = Verdict(State.SKIPPED, _SKIPPED)


def judge(rule: TriggerRule, parents: Tally) -> Verdict | None:
    """The first line of the rule that holds decides. If none does, the task waits."""
    total, ended = parents.total, parents.ended
    success, skipped = ended[State.SUCCESS], ended[State.SKIPPED]
    failed = ended[State.FAILED] + ended[State.UPSTREAM_FAILED]
    all_done = sum(ended.values()) >= total
    lines: list[tuple[object, Verdict]]
    match rule:
        case TriggerRule.ALL_SUCCESS:
            lines = [(failed, PASS_ON_FAILURE), (skipped, PASS_ON_SKIP), (all_done, RUN)]
        case TriggerRule.ALL_FAILED:
            lines = [(success or skipped, Verdict(State.SKIPPED, _SUCCESS | _SKIPPED)), (all_done, RUN)]
        case TriggerRule.ALL_SKIPPED:
            lines = [(success or failed, Verdict(State.SKIPPED, _SUCCESS | FAILED_STATES)), (all_done, RUN)]
        case TriggerRule.ALL_DONE:
            lines = [(all_done, RUN)]
        case TriggerRule.ALL_DONE_MIN_ONE_SUCCESS:
            lines = [(skipped, PASS_ON_SKIP), (all_done and not success, BLOCK), (all_done, RUN)]
        case TriggerRule.ONE_SUCCESS:
            lines = [
                (success, Verdict(State.SCHEDULED, _SUCCESS)),
                (skipped == total, SKIP),
                (all_done, BLOCK),
            ]
        case TriggerRule.ONE_FAILED:
            lines = [(failed, Verdict(State.SCHEDULED, FAILED_STATES)), (all_done, SKIP)]
        case TriggerRule.ONE_DONE:  # upstream_failed does not count as done here
            ran = Verdict(State.SCHEDULED, _SUCCESS | {State.FAILED})
            lines = [(success or ended[State.FAILED], ran), (all_done, SKIP)]
        case TriggerRule.NONE_FAILED:
            lines = [(failed, PASS_ON_FAILURE), (all_done, RUN)]
        case TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS:
            lines = [(failed, PASS_ON_FAILURE), (skipped == total, SKIP), (all_done, RUN)]
        case TriggerRule.NONE_SKIPPED:
            lines = [(skipped, PASS_ON_SKIP), (all_done, RUN)]
        case TriggerRule.ALL_DONE_SETUP_SUCCESS:
            nothing_was_set_up = all_done and parents.setups and not parents.setups_ended[State.SUCCESS]
            all_setups_skipped = parents.setups_ended[State.SKIPPED] == parents.setups
            lines = [
                (nothing_was_set_up, PASS_ON_SKIP if all_setups_skipped else PASS_ON_FAILURE),
                (all_done, RUN),
            ]
        case TriggerRule.ALWAYS:
            lines = [(True, RUN)]
    return next((verdict for holds, verdict in lines if holds), None)
