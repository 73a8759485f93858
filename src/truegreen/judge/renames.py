"""Match old tests with the new tests that replaced them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from truegreen.judge.outcomes import function_of
from truegreen.languages.results import file_of
from truegreen.suite.suite import Suite
from truegreen.workspace import Tree

Key = Callable[[str], str | None]

KEPT_WORDS = 0.8
_LAYOUT = re.compile(r"\s(#|//)\s.*|[\s'\",;()]")  # comments too


def pair(gone: Sequence[str], new: Sequence[str], keys: Sequence[tuple[Key, Key]]) -> dict[str, str]:
    """Match old ids with new ones, one to one, by the first kind of key on which they agree."""
    pairs: dict[str, str] = {}
    for old_key, new_key in keys:
        taken = set(pairs.values())
        left = [test for test in gone if test not in pairs]
        if not left:
            break
        free = defaultdict(list)
        for test in reversed(new):
            if test not in taken and (key := new_key(test)) is not None:
                free[key].append(test)
        for test in left:
            if free and (key := old_key(test)) is not None and free.get(key):
                pairs[test] = free[key].pop()
    return pairs


def name_of(test: str) -> str:
    """Return the part of an id that stays the same when the test moves to another file or class."""
    return function_of(test).rpartition("::")[2]


def rewritten(gone: Sequence[str], new: Sequence[str], old_text: Key, new_text: Key) -> dict[str, str]:
    """Match each old test with a new one of its file that holds nearly all its words. Several may merge."""
    files = {file_of(test) for test in gone}
    candidates = {test: _words(new_text(test)) for test in new if file_of(test) in files}
    pairs = {}
    for test in gone:
        words = _words(old_text(test))
        shared = {
            other: len(words & its) for other, its in candidates.items() if file_of(other) == file_of(test)
        }
        if words and shared and max(shared.values()) >= KEPT_WORDS * len(words):
            pairs[test] = max(shared, key=shared.__getitem__)
    return pairs


def text_in(suite: Suite, tree: Tree) -> Key:
    """Return a function that gives a test's text without its name."""

    def text(test: str) -> str | None:
        excerpt = suite.language_for(test).test_source(tree, test)
        return excerpt.text.replace(name_of(test), "", 1) if excerpt else None

    return text


def body_in(suite: Suite, tree: Tree) -> Key:
    """Return a function that gives a test's text without its name, comments and formatting."""
    text = text_in(suite, tree)
    return lambda test: _LAYOUT.sub("", text(test) or "") or None


def _words(text: str | None) -> set[str]:
    return set(re.findall(r"\w+", text or ""))
