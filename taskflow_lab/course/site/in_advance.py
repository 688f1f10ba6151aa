"""Runs in a lesson's kernel after its last cell: do now what a reader would have asked the kernel for."""

from __future__ import annotations

import gc

from taskflow_lab.widgets import assets
from taskflow_lab.widgets.live import Stepper
from taskflow_lab.widgets.timeline import Screen
from taskflow_lab.widgets.timeline_export import MOST_PLAYERS, run_players


def prepare_players() -> None:
    # Nothing keeps a list of the players, so that dead ones can be freed.
    for player in [each for each in gc.get_objects() if issubclass(type(each), Stepper | Screen)]:
        if isinstance(player, Stepper):
            opening = player.step
            while player.advance():
                pass
            player.step = opening
        else:
            runs = range(len(player.story.runs))[:MOST_PLAYERS]
            player._packed = assets.pack(
                player.story.as_data() | {"players": run_players(player.story, runs)}
            )
