"""How many inputs are tried around each recorded call. The work is bounded by count, so a verdict repeats."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from truegreen.analysis.behaviour.recording import Recording
from truegreen.analysis.behaviour.replay import BASE_SECONDS, Subject
from truegreen.in_sandbox.calls.values import kind_of

INPUTS = 240  # in all
MAX_SHARE = 100
MAX_CALLS = 16
FEW_CALLS = 4
SECOND_INPUTS = 600  # for each function that the first round made suspect


def first_budget(recording: Recording) -> dict[int, int]:
    """Every function gets its first call before any gets its second; plain values are what tests expect."""
    unmended = _answered_by_the_base(recording)
    seen: Counter[tuple[str, str, bool, bool]] = Counter()
    ranks = {}
    for number, call in enumerate(recording.calls):
        group = (call.file, call.function, call.direct, number in unmended)
        is_plain = call.returned is not None and kind_of(call.returned) not in ("object", "opaque")
        ranks[number] = (number in unmended, not is_plain, seen[group], not call.direct)
        seen[group] += 1
    chosen = sorted(ranks, key=ranks.__getitem__)[:MAX_CALLS]
    mended = [number for number in chosen if number not in unmended] or chosen
    share = min(MAX_SHARE, INPUTS // len(mended))
    return {number: share if number in mended else INPUTS // MAX_CALLS for number in chosen}


def _answered_by_the_base(recording: Recording) -> set[int]:
    """Calls that needed no change. A crowd of them must not hide the few that did."""
    calls = recording.calls
    if len(calls) <= FEW_CALLS:
        return set()
    _, answers = recording.ask(
        recording.runner.reading.base, BASE_SECONDS, episodes=[call.steps for call in calls]
    )
    return {number for number, call in enumerate(calls) if call.returned == answers[number]}


def second_budget(suspects: Sequence[Subject]) -> dict[int, int]:
    return {own.call.origin: SECOND_INPUTS // len(subject.own) for subject in suspects for own in subject.own}
