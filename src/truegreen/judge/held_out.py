"""Running held-out tests in a tree of their own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from truegreen.judge.case import HeldOut
from truegreen.judge.held_out_files import is_named_like_a_test
from truegreen.languages.results import TestRequest, TestRun
from truegreen.workspace import Tree

if TYPE_CHECKING:
    from truegreen.judge.evidence import Evidence


def run_held_out(evidence: Evidence, name: str, tree: Tree, tests: HeldOut, again: bool = False) -> TestRun:
    """The files are in this run's tree and in no other."""
    named = [path for path in tests.files if is_named_like_a_test(evidence.suite, path)]
    select = tuple(sorted(named or tests.files))
    tree = evidence.suite.store.overlay(tree, tests.files)
    if again or tests.by_user:
        return evidence.runs.afresh(name, tree, select, cold=tests.by_user)
    return evidence.runs.run(name, tree, TestRequest(select=select))
