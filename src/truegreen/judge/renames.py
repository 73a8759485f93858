"""Which new test took an old one's place."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from truegreen.judge.outcomes import function_of
from truegreen.languages.suite import Suite
from truegreen.workspace import Tree

Key = Callable[[str], str | None]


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
    """What stays of an id when the test moves to another file or class."""
    return function_of(test).rpartition("::")[2]


def body_in(suite: Suite, tree: Tree) -> Key:
    """Gives a test's text without what a rename or a formatter changes."""

    def body(test: str) -> str | None:
        excerpt = suite.language_for(test).test_source(tree, test)
        return re.sub(r"[\s'\",;]", "", excerpt.text.replace(name_of(test), "", 1)) if excerpt else None

    return body
