"""Label a commit from plain runs of its own suite."""

from __future__ import annotations

import re
from collections.abc import Callable

from pydantic import BaseModel

from benchmarks.history.plain import Edits, PlainCheckout
from benchmarks.history.repository import Commit, git, is_source, is_test, paths
from benchmarks.history.shell import SetupError
from benchmarks.history.suite import Run

RUST_TESTS = re.compile(r"(?m)^#\[cfg\(test\)\]\s*mod \w+ \{")


class Labels(BaseModel):
    """Each list names the tests that show it."""

    unlabelled: str = ""  # why the plain runs say nothing
    passing: int = 0
    broken: list[str] = []  # they fail with the commit, and did not fail before it
    fail_without: list[str] = []  # they pass with the commit, but not on the old source
    old_expectations: list[str] = []  # they passed before, and their old form does not on the new source


def label(commit: Commit, plain: PlainCheckout) -> Labels:
    try:
        base, head = plain.run(commit.parent), plain.run(commit.id)
        if not base.having("passed") and not head.having("passed"):
            return Labels(unlabelled=f"No test passes on either side: {head.output[-600:]}")
        broken = _broken(base, head)
        if broken:  # a flaky test breaks nothing
            broken &= _broken(base, plain.run(commit.id, repeat=1))
        old_source, old_tests = _reverted(commit)
        # With only one of the two changed, the mixtures are the base and the head themselves.
        mixed = bool(old_source and old_tests)
        without_source = plain.run(commit.id, old_source) if mixed else head
        without_tests = plain.run(commit.id, old_tests) if mixed else head if old_source else base
    except SetupError as error:
        return Labels(unlabelled=str(error))
    return Labels(
        passing=len(head.having("passed")),
        broken=sorted(broken),
        fail_without=sorted(without_source.lost_from(head)),
        old_expectations=sorted(without_tests.lost_from(base)),
    )


def _broken(base: Run, head: Run) -> set[str]:
    if not head.tests:
        return base.having("passed")
    return (head.having("failed") - base.having("failed")) | (set(head.unloaded) - set(base.unloaded))


def _reverted(commit: Commit) -> tuple[Edits, Edits]:
    """Make the edits that take back the commit's source, and those that take back its tests."""
    source: dict[str, str | None] = {}
    tests: dict[str, str | None] = {}
    read_old, read_new = _reader(commit, commit.parent), _reader(commit, commit.id)
    for path in commit.changed:
        old, new = read_old(path), read_new(path)
        if old == new:  # a submodule, or a change of mode
            continue
        if is_test(path):
            tests[path] = old
        elif path.endswith(".rs") and old and new:
            (old_code, old_tests), (new_code, new_tests) = split_rust(old), split_rust(new)
            if old_code != new_code:
                source[path] = old_code + new_tests
            if old_tests != new_tests:
                tests[path] = new_code + old_tests
        elif is_source(path) or "/" in path:  # data in a package is source too; declarations stay
            source[path] = old
    return source, tests


def _reader(commit: Commit, revision: str) -> Callable[[str], str | None]:
    entries = (entry.split("\t", 1) for entry in paths(commit.clone, "ls-tree", "-r", revision))
    blobs = {path: details.split()[2] for details, path in entries if details.startswith("100")}
    return lambda path: git(commit.clone, "cat-file", "blob", blobs[path]) if path in blobs else None


def split_rust(text: str) -> tuple[str, str]:
    """Split a Rust file before its module of tests."""
    found = RUST_TESTS.search(text)
    return (text[: found.start()], text[found.start() :]) if found else (text, "")
