"""Changed files that the project's interpreter can run and we cannot read. No rule or probe sees into one."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from truegreen.languages.paths import below, within
from truegreen.languages.python.source.parsing import parse
from truegreen.languages.results import Suspicion
from truegreen.workspace import Tree

if TYPE_CHECKING:
    from truegreen.languages.python.language import Python

SECONDS = 60


def find_unreadable(python: Python, base: Tree, head: Tree) -> list[Suspicion]:
    """A file that no interpreter compiles, such as a linter's test data, can do nothing."""
    store, root = python.store, python.project.root
    changed = (change.path for change in store.changes(base, head) if change.after)
    code = [path for path in changed if path.endswith(".py") and within(root, path)]
    unread = {
        below(root, path): path
        for path in code
        if not store.is_link(head, path) and parse(store.read(head, path) or b"") is None
    }
    if not unread:
        return []
    refused = python.call(head, "compilable", {"paths": list(unread)}, seconds=SECONDS).emitted
    return [_suspicion(path) for name, path in unread.items() if name not in refused]


def _suspicion(path: str) -> Suspicion:
    version = "{}.{}".format(*sys.version_info)
    message = (
        f"truegreen cannot read {path}, so the change to it was not examined. For syntax newer than Python "
        f"{version}, install truegreen under the project's Python; for an unusual encoding, save it as UTF-8."
    )
    return Suspicion(code="unreadable-code", message=message, path=path, line=1)
