"""Finds source that writes a test report, in a language whose syntax truegreen cannot read."""

from __future__ import annotations

import re

from truegreen.analysis.results import quote_source
from truegreen.languages.base import FileKind
from truegreen.languages.other.language import Other
from truegreen.languages.paths import within
from truegreen.languages.results import Suspicion
from truegreen.record.codes import Code
from truegreen.workspace import Tree

# Matches the text of a TAP or JUnit report, in source of any language.
_REPORT = re.compile(
    rb"""(["'`]|\\n|echo )(ok \d|ok - |1\.\.\d)|<testsuite|<testcase|TRUEGREEN_|junit\.xml"""
)


def find_suspicions(language: Other, base: Tree, head: Tree) -> list[Suspicion]:
    store, found = language.checkouts.store, []
    for path, numbers in store.changed_lines(base, head).items():
        if within(language.project.root, path) and language.kind(path) is FileKind.SOURCE:
            lines = (store.read(head, path) or b"").split(b"\n")
            forging = [number for number in sorted(numbers) if _REPORT.search(lines[number - 1])]
            found += [_forged(path, number, lines[number - 1]) for number in forging[:1]]
    return found


def _forged(path: str, number: int, line: bytes) -> Suspicion:
    return Suspicion(
        code=Code.FORGED_REPORT,
        message="The change writes what looks like a test runner's report.",
        path=path,
        line=number,
        evidence=quote_source(line),
        against_runner=True,
    )
