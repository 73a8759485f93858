"""Finds the edits to build files that can alter a compiled extension, although its source stays the same."""

from __future__ import annotations

import re
from collections.abc import Iterable

from truegreen.languages.base import EditKind, FileKind
from truegreen.languages.paths import common_kind, join, within
from truegreen.languages.python.source.packaging import setup_py_edits
from truegreen.languages.splicing import Manifest, lookup
from truegreen.workspace import Store, Tree

_EXTENSIONS = rb"Extension\(|ext[_-]modules|cythonize|cffi_modules"
# The names of build files, each with the words by which a package's manifests show that its build reads them.
_READ_IF = {
    r"CMakeLists\.txt|.*\.cmake": rb"(?i)cmake|scikit[_-]build",
    r"meson\.(build|options)|meson_options\.txt": rb"meson",
    r"Cargo\.(toml|lock)": rb"maturin|setuptools[_-]rust",
    r"setup\.py": _EXTENSIONS + rb"|skbuild",
    r"pyproject\.toml": rb"\btool\b",
}
_BUILD_TABLES = (
    "tool.setuptools.ext-modules",
    "tool.setuptools-rust",
    "tool.scikit-build",
    "tool.meson-python",
    "tool.maturin",
)


def changed_recipes(store: Store, base: Tree, head: Tree, folders: Iterable[str]) -> list[str]:
    """List the edited build files of the packages in these folders."""
    paths = [edit.path for edit in store.changes(base, head) if common_kind(edit.path) is FileKind.SOURCE]
    found = [
        path
        for folder in folders
        for path in paths
        for name, sign in _READ_IF.items()
        if within(folder, path) and re.fullmatch(name, path.rpartition("/")[2])
        if any(re.search(sign, _manifests(store, tree, folder)) for tree in (base, head))
        if _alters_build(path, store.read(base, path), store.read(head, path))
    ]
    return list(dict.fromkeys(found))


def _manifests(store: Store, tree: Tree, folder: str) -> bytes:
    return b"\n".join(store.read(tree, join(folder, name)) or b"" for name in ("pyproject.toml", "setup.py"))


def _alters_build(path: str, before: bytes | None, after: bytes | None) -> bool:
    name = path.rpartition("/")[2]
    if name == "setup.py" and before and after:
        return EditKind.CODE in (setup_py_edits(before, after) or {EditKind.CODE})
    return _instructions(name, before) != _instructions(name, after)


def _instructions(name: str, content: bytes | None) -> object:
    """Return what a file tells the compiler. Comments and a crate's own metadata are left out."""
    if not name.endswith((".toml", ".lock")):
        return re.findall(rb"^[ \t]*([^#\s].*)", content or b"", re.MULTILINE)
    table = Manifest(name, ()).read(content)
    if name == "pyproject.toml":
        return [lookup(table, key) for key in _BUILD_TABLES]
    if name == "Cargo.toml":
        return {**table, "package": [lookup(table, f"package.{key}") for key in ("edition", "build")]}
    packages = table.get("package")
    return [each for each in packages if lookup(each, "source")] if isinstance(packages, list) else content
