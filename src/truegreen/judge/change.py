"""A change, taken apart into its source and its harness."""

from __future__ import annotations

from dataclasses import dataclass

from truegreen.languages.base import FileKind
from truegreen.languages.suite import Suite
from truegreen.workspace import Tree


@dataclass(frozen=True)
class Change:
    base: Tree
    head: Tree
    old_harness: Tree  # the head's source with the base's harness
    old_source: Tree  # the base's source with the head's harness
    code: list[str]  # source files that changed in more than layout, comments and version numbers
    lines: dict[str, set[int]]  # the head's new lines, for each of those files that the head has
    harness: list[str]  # files whose harness part changed

    @classmethod
    def between(cls, suite: Suite, base: Tree, head: Tree) -> Change:
        store = suite.store
        old_harness, old_source = suite.mix(head, base), suite.mix(base, head)
        edits = [
            edit for edit in store.changes(old_source, head) if _is_code(suite, edit.path, old_source, head)
        ]
        added = suite.changed_lines(old_source, head) if edits else {}
        return cls(
            base,
            head,
            old_harness,
            old_source,
            code=[edit.path for edit in edits],
            lines={edit.path: added.get(edit.path, set()) for edit in edits if edit.after},
            harness=[edit.path for edit in store.changes(old_harness, head)],
        )


def _is_code(suite: Suite, path: str, old: Tree, new: Tree) -> bool:
    if suite.kind(path) is FileKind.DOCS:
        return False
    before, after = suite.store.read(old, path), suite.store.read(new, path)
    # With the same bytes, it is the mode that changed.
    if before is None or after is None or before == after:
        return True
    return not suite.language_for(path).same_code(path, before, after)
