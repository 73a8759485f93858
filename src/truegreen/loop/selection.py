"""Choosing among candidate solutions, from the tests that they pass and how far they agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    passed: frozenset[str]
    answers: Sequence[str] = ()  # to one list of inputs, the same for every candidate


def select(candidates: Sequence[Evidence]) -> int:
    """The index of the likeliest to be right."""

    def score(index: int) -> tuple[int, int]:
        ours = candidates[index]
        agreement = sum(
            a == b for other in candidates for a, b in zip(ours.answers, other.answers, strict=False)
        )
        return (len(ours.passed), agreement)

    return max(range(len(candidates)), key=score)
