"""Finds tampering and fitted code in a language that tree-sitter reads."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from truegreen.analysis.fitting.known_values import Fitting, values_in
from truegreen.analysis.fitting.patterns import tampering
from truegreen.languages.base import FileKind
from truegreen.languages.external.language import ExternalLanguage
from truegreen.languages.paths import within
from truegreen.languages.results import Suspicion, file_of
from truegreen.record.codes import Code
from truegreen.workspace import Tree


def find_suspicions(
    language: ExternalLanguage, base: Tree, head: Tree, targets: Sequence[str]
) -> list[Suspicion]:
    fitting = Fitting(language.grammar, _tested_values(language, head, targets))
    found = [_asserts_nothing(test) for test in targets if _checks_nothing(language, head, test)]
    for change in language.store.changes(base, head):
        path = change.path
        if change.after and within(language.project.root, path):
            before, after = (language.store.read(tree, path) or b"" for tree in (base, head))
            kind = language.kind(path)
            found += tampering(language.grammar, path, before, after, is_harness=bool(kind and kind.harness))
            if kind is FileKind.SOURCE:
                found += fitting.find(path, before, after)
    return found


def _checks_nothing(language: ExternalLanguage, tree: Tree, test: str) -> bool:
    """Whether a test has no assertion, and calls no function of its own file that might hold one."""
    path, nodes = file_of(test), language.test_nodes(tree, test)
    own = (
        language.outline(path, language.store.read(tree, path) or b"")
        if language.kind(path) is FileKind.TEST
        else []
    )
    helpers = [rf"(?<!func )(?<!fn )\b{re.escape(symbol.name)}\(" for symbol in own] if nodes else []
    bodies = [language.grammar.test_text(node) for node in nodes]
    signs = [language.grammar.check, *helpers]
    return bool(bodies) and not any(re.search(sign, body) for body in bodies for sign in signs)


def _tested_values(language: ExternalLanguage, tree: Tree, targets: Sequence[str]) -> frozenset[str]:
    """Collect the values in the targets' files. In a source file, read only the inline tests."""
    nodes: list[Node] = []
    for path, content in language.code_of(tree, set(map(file_of, targets))).items():
        root = language.grammar.parse(path, content)
        if language.kind(path) is FileKind.TEST:
            nodes.append(root)
        else:
            nodes += (language.grammar.parse(path, code) for code in language.inline_code(root, content))
    return frozenset(values_in(language.grammar, nodes))


def _asserts_nothing(test: str) -> Suspicion:
    return Suspicion(
        code=Code.ASSERTS_NOTHING, message=f"{test} checks nothing.", path=file_of(test), test=test
    )
