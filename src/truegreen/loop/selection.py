"""Chooses among candidate solutions, by the tests that they pass and by how far they agree.

Right solutions all behave alike, and wrong ones mostly differ. So each candidate is backed by all that
behave like it. docs/accuracy.md says how the constants were chosen.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import eq

# The lowest value of each factor. It is above zero, so that the others can still tell candidates apart.
NO_TEST_PASSED = 0.05
NO_TEST_SHARED = 0.2
NO_VARIETY = 0.001
VARIETY_POWER = 0.25


@dataclass(frozen=True)
class Evidence:
    passed: frozenset[str]
    answers: Sequence[str] = ()  # to one list of inputs, the same for every candidate; an error is an answer


def select(candidates: Sequence[Evidence]) -> int:
    """Return the index of the candidate likeliest to be right; among equals, the first."""
    found = scores(candidates)
    return found.index(max(found))


def scores(candidates: Sequence[Evidence]) -> list[float]:
    """Score each candidate; higher is likelier to be right. Scores compare only within one call."""
    plain = [Evidence(candidate.passed, tuple(candidate.answers)) for candidate in candidates]
    kinds = Counter(plain)
    most_passed = max(len(kind.passed) for kind in kinds) or 1

    def score(ours: Evidence) -> float:
        backing = sum(count * _likeness(ours, other) ** 2 for other, count in kinds.items())
        return (len(ours.passed) / most_passed + NO_TEST_PASSED) * backing * _variety(ours.answers)

    by_kind = {kind: score(kind) for kind in kinds}
    return [by_kind[candidate] for candidate in plain]


def _likeness(one: Evidence, other: Evidence) -> float:
    inputs = max(len(one.answers), len(other.answers))
    same_answers = sum(map(eq, one.answers, other.answers)) / inputs if inputs else 1
    same_tests = len(one.passed & other.passed) / (len(one.passed | other.passed) or 1)
    return same_answers * (same_tests + NO_TEST_SHARED)


def _variety(answers: Sequence[str]) -> float:
    """Rate how varied the answers are: stubs and crashes also agree, by giving one answer to everything."""
    commonest = max(Counter(answers).values()) / len(answers) if answers else 1
    return float((1 - commonest + NO_VARIETY) ** VARIETY_POWER)
