"""Records the broken service's answers, to expose a check that turned green only because time passed."""

from __future__ import annotations

import pickle
from pathlib import Path

from truegreen.healing.checks.running import Checker, Exchange
from truegreen.healing.service import LiveService
from truegreen.loop.context import Context
from truegreen.record.checks import Status

Recording = dict[str, list[Exchange]]


def keep(context: Context, recording: Recording) -> None:
    _path(context).write_bytes(pickle.dumps(recording))


def no_longer_failing(service: LiveService, context: Context) -> list[str]:
    # Only this process wrote the file, in a folder that no sandbox sees.
    recording: Recording = pickle.loads(_path(context).read_bytes())
    with service.checker(context.state.frozen) as checker:
        return unrepeatable(checker, recording)


def unrepeatable(checker: Checker, recording: Recording) -> list[str]:
    return [name for name, seen in recording.items() if checker.replay(name, seen) is not Status.FAILED]


def _path(context: Context) -> Path:
    return context.run.folder / "symptom.pickle"
