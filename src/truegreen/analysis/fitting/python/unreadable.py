"""Find files that the project's interpreter may run, and that no rule or probe can read."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from truegreen.languages.base import FileKind
from truegreen.languages.paths import below, folder_of, join, within
from truegreen.languages.python.source.parsing import is_program, parse
from truegreen.languages.results import Suspicion, file_of
from truegreen.record.codes import Code
from truegreen.workspace import Tree
from truegreen.workspace.trees import Mode

if TYPE_CHECKING:
    from truegreen.languages.python.language import Python

SECONDS = 60
MAX_LINKS = 40  # as many as Linux follows
_UNPARSED = (
    "truegreen cannot read {path}, so the change was not fully examined. If its syntax is newer than Python "
    "{version}, install truegreen under the project's Python; if its encoding is unusual, save it as UTF-8. "
    "A template or an example that is invalid on purpose needs a person's approval."
)
_BYTECODE = "{path} is bytecode, which Python can import and truegreen cannot examine."
_LINK = "{path} links to a file that is not a source module, so its code was not examined."
_IMPORTED_DOCS = "Source code imports {path}, which configures the docs and was not examined."


def find_unreadable(python: Python, base: Tree, head: Tree, targets: Sequence[str]) -> list[Suspicion]:
    store, root = python.store, python.project.root
    changed = [c.path for c in store.changes(base, head) if c.after and within(root, c.path)]
    found = dict.fromkeys(_unparsed(python, head, changed, targets), _UNPARSED)
    bytecode = (path for path in changed if path.endswith(".pyc") and "__pycache__/" not in path)
    found |= {path: _BYTECODE for path in bytecode if not _is_harness(python, path)}
    found |= dict.fromkeys(_disguising_links(python, head, set(changed)), _LINK)
    docs = (path for path in changed if python.kind(path) is FileKind.DOCS)
    found |= {path: _IMPORTED_DOCS for path in docs if _is_imported(python, head, path)}
    version = "{}.{}".format(*sys.version_info)
    return [
        Suspicion(
            code=Code.UNREADABLE_CODE, message=why.format(path=path, version=version), path=path, line=1
        )
        for path, why in found.items()
    ]


def _unparsed(python: Python, head: Tree, changed: Sequence[str], targets: Sequence[str]) -> list[str]:
    """Return the changed files and the targets' files that do not parse. The rules need to read both.

    Test data that the interpreter refuses, as a linter has, is excused. Source is not: it may run
    all the same, as a script or through a codec that the project registers.
    """
    store = python.store
    unread = [
        path
        for path in dict.fromkeys([*changed, *map(file_of, targets)])
        if is_program(path, content := store.read(head, path) or b"")
        and not store.is_link(head, path)
        and parse(content) is None
    ]
    harness = [path for path in unread if path in changed and _is_harness(python, path)]
    names = {path: below(python.project.root, path) for path in harness}
    if not names:
        return unread
    refused = python.call(head, "compilable", {"paths": list(names.values())}, seconds=SECONDS).emitted
    return [path for path in unread if path not in names or names[path] not in refused]


def _is_harness(python: Python, path: str) -> bool:
    kind = python.kind(path)
    return kind is not None and kind.harness


def _disguising_links(python: Python, head: Tree, changed: set[str]) -> Iterator[str]:
    """Yield the modules that are links to a file of another kind, where the change touches either."""
    store = python.store

    def is_module(path: str) -> bool:
        return path.endswith(".py") and python.kind(path) is not FileKind.DOCS

    if all(is_module(path) and not store.is_link(head, path) for path in changed):
        return
    for path, entry in store.trees.walk(head):
        if entry.mode is Mode.LINK and path.endswith(".py"):
            chain = [path]
            while store.is_link(head, chain[-1]) and len(chain) <= MAX_LINKS:
                target = (store.read(head, chain[-1]) or b"").decode(errors="surrogateescape")
                chain.append(join(folder_of(chain[-1]), target))
            if not is_module(chain[-1]) and changed.intersection(chain):
                yield path


def _is_imported(python: Python, head: Tree, path: str) -> bool:
    store = python.store
    sources = (p for p in store.files(head) if p.endswith(".py") and python.kind(p) is FileKind.SOURCE)
    return any(_imports(source, store.read(head, source) or b"", path) for source in sources)


def _imports(source: str, content: bytes, path: str) -> bool:
    """Whether a source file imports `path`: as part of a package, as a sibling, or through `sys.path`."""
    folder, name = path.removesuffix(".py").split("/")[-2:]
    beside = folder_of(source) == folder_of(path)
    if name.encode() not in content or not (beside or folder.encode() in content):
        return False
    if (parsed := parse(content)) is None:
        return True
    imported: list[str] = []
    on_path = beside
    for node in ast.walk(parsed.tree):
        match node:
            case ast.Import(names):
                imported += (f".{alias.name}." for alias in names)
            case ast.ImportFrom(module, names):
                home = f".{module}" if module else ""
                imported += (f"{home}.{alias.name}." for alias in names)
            case ast.Constant(str(text)):
                on_path = on_path or folder in text.split("/")
    return any(
        f".{folder}.{name}." in full or (on_path and full.startswith(f".{name}.")) for full in imported
    )
