"""Tells whether an ignored build product may have been built from a source file, and from which version."""

from __future__ import annotations

import posixpath
import stat

from truegreen.workspace import names
from truegreen.workspace.folders import open_regular, status_of
from truegreen.workspace.products import Product
from truegreen.workspace.store import Store
from truegreen.workspace.trees import Tree

_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml", "pom.xml")


def is_built_from(product: Product, source: str, store: Store, tree: Tree) -> bool:
    """Guess by names: no build records its inputs in a form that all tools share."""
    if names.is_runner_input(source) or names.is_prose(source) or names.is_configuration(source):
        return False
    if any(map(names.is_test_folder, names.parents(source))):
        return False
    if not source.startswith(_package_of(product.path, store, tree)):
        return False
    files = [*product.files, *product.mounted]
    if names.is_script(source):  # a bundle may hold any of them
        return any(map(names.is_script, files))
    if names.is_compiled_source(source) and product.has_programs:
        return True
    # Code with the name of a data file is its reader as often as its maker.
    twins = (file for file in files if _stem(file) == _stem(source) and file != source)
    return any(names.is_code(file) or not names.is_code(source) for file in twins)


def outdated_files(store: Store, base: Tree, head: Tree) -> list[str]:
    """List the borrowed files of code, such as `a.js` or `a_pb2.py`, that are behind a changed `a.*`."""
    sources = [change.path for change in store.changes(base, head) if not names.is_prose(change.path)]
    return [
        path
        for path in filter(names.is_code, store.borrowed())
        if (status := status_of(store.repository.root / path)) and stat.S_ISREG(status.st_mode)
        if any(
            _is_generated_from(path, source)
            and not is_current(Product(path, built_ns=status.st_mtime_ns), source, store, head)
            for source in sources
        )
    ]


def is_current(product: Product, source: str, store: Store, tree: Tree) -> bool:
    """Tell whether the user's file is as the tree has it, and was last written before the build."""
    path = store.repository.root / source
    status, content = status_of(path), store.read(tree, source)
    if status is None or content is None:
        return status is None and content is None
    try:
        with open_regular(path) as file:
            return status.st_mtime_ns <= product.built_ns and file.read() == content
    except OSError:
        return False


def _is_generated_from(path: str, source: str) -> bool:
    is_other_kind = posixpath.splitext(path)[1] != posixpath.splitext(source)[1]
    is_near = posixpath.dirname(path) == posixpath.dirname(source) or not names.is_code(source)
    return (
        is_other_kind
        and is_near
        and bool(_stem(source))
        and f"{_stem(path)}_".startswith(f"{_stem(source)}_")
    )


def _package_of(path: str, store: Store, tree: Tree) -> str:
    for folder in names.parents(path):
        if any(store.trees.file(tree, f"{folder}/{name}") for name in _MANIFESTS):
            return f"{folder}/"
    return ""


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
