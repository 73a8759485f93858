"""Finds a language's suspicious patterns where a change adds them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from truegreen.analysis.results import quote_source
from truegreen.languages.results import Suspicion
from truegreen.languages.syntax.grammar import Grammar, Pattern
from truegreen.languages.syntax.nodes import is_comment, text_of, walk


def tampering(
    grammar: Grammar, path: str, before: bytes, after: bytes, is_harness: bool
) -> Iterator[Suspicion]:
    for pattern in grammar.patterns:
        if re.search(pattern.files, path) if pattern.files else grammar.reads(path):
            old = Counter(text for text, _ in _matches(grammar, pattern, path, before, is_harness))
            for text, line in _matches(grammar, pattern, path, after, is_harness):
                old[text] -= 1
                if old[text] < 0:
                    yield Suspicion(
                        code=pattern.code,
                        message=f"The change {pattern.message}.",
                        path=path,
                        line=line,
                        evidence=quote_source(after.split(b"\n")[line - 1]),
                        against_runner=pattern.against_runner,
                    )
                    break


def _matches(
    grammar: Grammar, pattern: Pattern, path: str, content: bytes, is_harness: bool
) -> Iterator[tuple[bytes, int]]:
    comments: list[range] = []
    tests: list[range] = []
    if grammar.reads(path):
        root = grammar.parse(path, content)
        found = (node for node in walk(root) if is_comment(node))
        comments = [
            range(*node.byte_range) for node in found if not re.match(grammar.directive, text_of(node))
        ]
        tests = grammar.inline_tests(root)
    blanked = bytearray(content)
    for span in comments:
        blanked[span.start : span.stop] = b" " * len(span)
    for match in re.finditer(pattern.regex.encode(), bytes(blanked), re.MULTILINE):
        in_tests = is_harness or any(match.start() in span for span in tests)
        if pattern.files or in_tests == pattern.in_tests:
            yield b"".join(match[0].split()), content.count(b"\n", 0, match.start()) + 1
