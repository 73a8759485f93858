"""Make mutants of the changed lines, and try each against the tests that cover it."""

from __future__ import annotations

import itertools
import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from truegreen.analysis.choosing import make_mutants
from truegreen.concurrency import overlap
from truegreen.languages.base import Mutant, MutantFate

if TYPE_CHECKING:
    from truegreen.judge.evidence import Evidence

# A mutant that makes a test this much slower has probably made it loop for ever.
SLOWDOWN = 10
MIN_SECONDS = 1.0


def mutants_of(evidence: Evidence) -> list[Mutant]:
    """Return the mutants in a seeded order that visits every line before any twice, as time may run out."""
    by_line = defaultdict(list)
    for path, lines in evidence.change.lines.items():
        for mutant in make_mutants(evidence.suite.language_for(path), path, evidence.read(path), lines):
            by_line[path, mutant.line].append(mutant)
    rng = random.Random(evidence.settings.seed)
    groups = [rng.sample(group, len(group)) for group in by_line.values()]
    rng.shuffle(groups)
    return [mutant for turn in itertools.zip_longest(*groups) for mutant in turn if mutant]


def try_mutant(evidence: Evidence, mutant: Mutant, tests: Sequence[str]) -> MutantFate:
    language = evidence.suite.language_for(mutant.path)
    tests = [test for test in tests if evidence.suite.language_for(test) is language]
    if not tests:
        return MutantFate.SURVIVED
    slowest = max(evidence.runs.head.results[test].seconds for test in tests)
    seconds = min(MIN_SECONDS + SLOWDOWN * slowest, evidence.settings.test_timeout)
    return language.try_mutant(evidence.change.head, mutant, evidence.runs.ids.selectors(tests), seconds)


def try_mutants(
    evidence: Evidence, mutants: Sequence[Mutant], tests_for: Callable[[Mutant], Sequence[str]]
) -> dict[Mutant, MutantFate]:
    """Try as many mutants as `mutation_time` allows, on every core."""
    deadline = time.monotonic() + evidence.settings.mutation_time

    def attempt(mutant: Mutant) -> MutantFate | None:
        return try_mutant(evidence, mutant, tests_for(mutant)) if time.monotonic() < deadline else None

    fates = overlap(attempt, mutants, evidence.runs.width)
    return {mutant: fate for mutant, fate in zip(mutants, fates, strict=True) if fate}


def as_diff(mutant: Mutant, content: bytes) -> str:
    start = content.rfind(b"\n", 0, mutant.start) + 1
    end = content.find(b"\n", mutant.end)
    end = len(content) if end < 0 else end
    after = content[start : mutant.start] + mutant.replacement + content[mutant.end : end]
    sides = (("-", content[start:end]), ("+", after))
    return "\n".join(
        f"{sign} {line}" for sign, text in sides for line in text.decode(errors="replace").splitlines()
    )
