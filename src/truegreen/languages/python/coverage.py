"""Computes line and branch coverage from the markers that a run hit."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from truegreen.languages.python.records import Lines
from truegreen.languages.python.transcript import Transcript
from truegreen.languages.results import FileCoverage


def coverage_of(transcript: Transcript) -> dict[str, FileCoverage]:
    return {path: _file_coverage(lines, transcript) for path, lines in transcript.lines.items()}


def _file_coverage(lines: Lines, transcript: Transcript) -> FileCoverage:
    statements = {str(first): own for first, own in lines.statements.items()}

    @cache  # the cases of one test mostly run the same lines, and can share a set
    def executed(labels: Iterable[str]) -> frozenset[int]:
        return frozenset(line for label in labels for line in statements.get(label, ()))

    by_test = {
        test: hit for test, result in transcript.results.items() if (hit := result.hits.get(lines.path))
    }
    everything = frozenset(transcript.on_import.get(lines.path, ())).union(*by_test.values())
    return FileCoverage(
        statements=executed(tuple(statements)),
        executed=executed(everything),
        by_test={test: ran for test, labels in by_test.items() if (ran := executed(tuple(labels)))},
        per_test=True,
        on_import=executed(tuple(transcript.on_import.get(lines.path, ()))),
        branches=frozenset(lines.branches),
        branches_taken=frozenset((a, b) for a, b in lines.branches if f"{a}>{b}" in everything),
    )
