"""Decide how many inputs to try around each recorded call. The bound is a count, so verdicts repeat."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from truegreen.analysis.behaviour.recording import Recording
from truegreen.analysis.behaviour.replay import BASE_SECONDS, ProbedFunction
from truegreen.in_sandbox.calls.values import kind_of

INPUTS = 240  # in all
MAX_SHARE = 100
MAX_CALLS = 16
FEW_CALLS = 4
SECOND_INPUTS = 600  # for each function that the first round made suspect


def first_budget(recording: Recording) -> dict[int, int]:
    """Share out the inputs: first to calls whose answer changed, to plain values, and to every function."""
    unchanged = _answered_by_the_base(recording)
    seen: Counter[tuple[str, str, bool, bool]] = Counter()
    ranks = {}
    for number, call in enumerate(recording.calls):
        group = (call.file, call.function, call.direct, number in unchanged)
        is_plain = call.returned is not None and kind_of(call.returned) not in ("object", "opaque")
        ranks[number] = (number in unchanged, not is_plain, seen[group], not call.direct)
        seen[group] += 1
    chosen = sorted(ranks, key=ranks.__getitem__)[:MAX_CALLS]
    fixed = [number for number in chosen if number not in unchanged] or chosen
    share = min(MAX_SHARE, INPUTS // len(fixed))
    return {number: share if number in fixed else INPUTS // MAX_CALLS for number in chosen}


def _answered_by_the_base(recording: Recording) -> set[int]:
    """Return the calls that the base answers alike, so that they do not crowd out the changed ones."""
    calls = recording.calls
    if len(calls) <= FEW_CALLS:
        return set()
    _, answers = recording.ask(
        recording.runner.change.base, BASE_SECONDS, episodes=[call.steps for call in calls]
    )
    return {number for number, call in enumerate(calls) if call.returned == answers[number]}


def second_budget(suspects: Sequence[ProbedFunction]) -> dict[int, int]:
    return {own.call.origin: SECOND_INPUTS // len(subject.own) for subject in suspects for own in subject.own}
