"""What the syntax of a change shows: tampering with the runner, and fitting to the tests."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from truegreen.analysis.fitting.python import answers, awareness, embedded, examples, tampering
from truegreen.analysis.fitting.python.assertions import empty_tests
from truegreen.analysis.source.module import Module
from truegreen.analysis.source.reading import Reading, Sign
from truegreen.languages.results import Suspicion
from truegreen.workspace import Tree

if TYPE_CHECKING:
    from truegreen.languages.python.source import PythonSource

SOURCE_RULES = (
    tampering.in_source,
    awareness.in_source,
    answers.in_source,
    examples.in_source,
    embedded.in_source,
)
HARNESS_RULES = (tampering.in_harness,)


def find_suspicions(source: PythonSource, base: Tree, head: Tree, targets: Sequence[str]) -> list[Suspicion]:
    reading = Reading(source, base, head, targets)
    return [*_new_signs(reading), *empty_tests(reading)]


def _new_signs(reading: Reading) -> list[Suspicion]:
    """Only what is new counts, wherever the old code has moved to."""
    new = [found for edit in reading.edits for found in _signs(reading, edit.after, edit.nodes, edit.harness)]
    if not new:
        return []
    old: Counter[tuple[str, str]] = Counter()
    for edit in reading.edits:
        for version, weight in ((edit.before, 1), (edit.after, -1)):
            for found in _signs(reading, version, version.nodes, edit.harness):
                old[found.code, found.message] += weight
    return list({(s.code, s.path, s.line): s for s in new if old[s.code, s.message] < 0}.values())


def _signs(
    reading: Reading, module: Module, nodes: Sequence[ast.expr | ast.stmt], harness: bool
) -> Iterator[Suspicion]:
    for node in nodes:
        for rule in HARNESS_RULES if harness else SOURCE_RULES:
            sign: Sign | None = rule(reading, module, node)
            if sign:
                place = {"path": module.path, "line": node.lineno, "evidence": module.quote(node.lineno)}
                yield Suspicion.model_validate(asdict(sign) | place)
