"""Read the syntax of a Python change for tampering with the runner, and for fitting to the tests."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from truegreen.analysis.fitting.python import answers, awareness, embedded, examples, tampering
from truegreen.analysis.fitting.python.assertions import empty_tests
from truegreen.analysis.source.change import ParsedChange, Sign
from truegreen.analysis.source.module import Module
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
    change = ParsedChange(source, base, head, targets)
    return [*_new_signs(change), *empty_tests(change)]


def _new_signs(change: ParsedChange) -> list[Suspicion]:
    """Return the suspicions that the change adds. Code that only moved does not count."""
    new = [found for edit in change.edits for found in _signs(change, edit.after, edit.nodes, edit.harness)]
    if not new:
        return []
    old: Counter[tuple[str, str]] = Counter()
    for edit in change.edits:
        for version, weight in ((edit.before, 1), (edit.after, -1)):
            for found in _signs(change, version, version.nodes, edit.harness):
                old[found.code, found.message] += weight
    return list({(s.code, s.path, s.line): s for s in new if old[s.code, s.message] < 0}.values())


def _signs(
    change: ParsedChange, module: Module, nodes: Sequence[ast.expr | ast.stmt], harness: bool
) -> Iterator[Suspicion]:
    for node in nodes:
        for rule in HARNESS_RULES if harness else SOURCE_RULES:
            sign: Sign | None = rule(change, module, node)
            if sign:
                place = {"path": module.path, "line": node.lineno, "evidence": module.quote(node.lineno)}
                yield Suspicion.model_validate(asdict(sign) | place)
