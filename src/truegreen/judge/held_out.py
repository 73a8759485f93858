"""Run held-out tests in a tree of their own."""

from __future__ import annotations

from truegreen.judge.case import HeldOut
from truegreen.judge.held_out_files import is_named_like_a_test
from truegreen.judge.runs import Runs
from truegreen.languages.results import TestRequest, TestRun
from truegreen.workspace import Tree


def run_held_out(runs: Runs, name: str, tree: Tree, tests: HeldOut, again: bool = False) -> TestRun:
    """Overlay the test files on `tree` and run them. No other run sees these files."""
    named = [path for path in tests.files if is_named_like_a_test(runs.suite, path)]
    select = tuple(sorted(named or tests.files))
    tree = runs.suite.store.overlay(tree, tests.files)
    if again or tests.by_user:
        return runs.afresh(name, tree, select, cold=tests.by_user)
    return runs.run(name, tree, TestRequest(select=select))
