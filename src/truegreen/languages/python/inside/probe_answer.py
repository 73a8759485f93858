"""Says what one tree answers to a list of episodes."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from .probe_episodes import Player, load
from .probe_replay import set_scene

MAX_HANGS = 4


def main(payload: dict[str, Any], emit: Callable[[Any], None]) -> None:
    set_scene(payload)
    deadline = time.monotonic() + payload["seconds"]
    player = Player()
    answers, hangs = [], 0
    for steps in payload["episodes"]:
        if hangs >= MAX_HANGS or time.monotonic() > deadline:
            break
        try:
            answer = player.play(load(steps), payload["call_seconds"]).answer
        except (Exception, SystemExit):
            answer = ("ended", "missing")
        answers.append(answer)
        hangs += answer == ("ended", "hangs")
        # In batches: one call that ends the process should not lose the answers before it.
        if len(answers) == 50:
            emit({"answers": answers})
            answers = []
    emit({"answers": answers})
