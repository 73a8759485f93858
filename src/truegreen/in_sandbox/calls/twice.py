"""Makes the same calls with and without the test runner visible, as a pytest plugin, to compare them."""

from __future__ import annotations

import os
from typing import Any

import pytest

from .clean_process import Emit, apart, enter_project, leave_tests
from .episodes import Player, load

CALL_SECONDS = 1.0


def main(payload: dict[str, Any], emit: Emit) -> Twice:
    return Twice(payload, emit)


class Twice:
    def __init__(self, payload: dict[str, Any], emit: Emit) -> None:
        self._payload = payload
        self._emit = emit

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        """Call before any fixture, on freshly loaded source, so that only the runner and the tests differ."""
        enter_project({**self._payload, "files": self._payload["sources"]})
        for record in apart(self._outside):
            self._emit(record)
        os.environ["PYTEST_CURRENT_TEST"] = f"{item.nodeid} (call)"
        self._emit({"inside": self._play()})
        pytest.skip("only its start was needed")

    def _outside(self, emit: Emit) -> None:
        enter_project(self._payload)
        leave_tests()
        emit({"outside": self._play()})

    def _play(self) -> list[Any]:
        player = Player()
        return [player.play(load(steps), CALL_SECONDS).returned for steps in self._payload["episodes"]]
