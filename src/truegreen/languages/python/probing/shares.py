"""How many inputs are tried around each recorded call. The work is bounded by count, so a verdict repeats."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from truegreen.languages.python.inside.probe_values import kind_of
from truegreen.languages.python.probing.records import Recorded
from truegreen.languages.python.probing.replay import Subject

INPUTS = 240  # in all
MAX_SHARE = 100
MAX_CALLS = 16
SECOND_INPUTS = 600  # for each function that the first round made suspect
MAX_SUSPECTS = 3


def first_shares(calls: Sequence[Recorded]) -> dict[int, int]:
    """Every function gets its first call before any gets its second; plain values are what tests expect."""
    seen: Counter[tuple[str, str, bool]] = Counter()
    ranks = {}
    for number, call in enumerate(calls):
        function = (call.file, call.function, call.direct)
        is_plain = call.returned is not None and kind_of(call.returned) not in ("object", "opaque")
        ranks[number] = (not is_plain, seen[function], not call.direct)
        seen[function] += 1
    chosen = sorted(ranks, key=ranks.__getitem__)[:MAX_CALLS]
    return dict.fromkeys(chosen, min(MAX_SHARE, INPUTS // len(chosen)))


def second_shares(suspects: Sequence[Subject]) -> dict[int, int]:
    return {
        own.call.origin: SECOND_INPUTS // len(subject.own)
        for subject in suspects[:MAX_SUSPECTS]
        for own in subject.own
    }
