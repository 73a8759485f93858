"""Finds where a project keeps the code that its tests import, and what it says it depends on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from truegreen.languages.paths import join, within
from truegreen.languages.splicing import read_toml
from truegreen.workspace import Store, Tree
from truegreen.workspace.trees import Mode

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_NAME = re.compile(r"""^\s*(?:\w*\.?setup\()?name\s*=\s*["']?([\w.-]+)""", re.MULTILINE)
_PACKAGE_DIR = re.compile(r"""package_dir\s*=\s*(?:\{\s*(?:""|'')\s*:|=)\s*["']?([\w./-]+)""")
_NOT_SOURCE = re.compile(r"tests?|testing|docs?|examples?|build|dist|bench\w*|.*stubs?|\..*")
# Distributions whose module goes by another name.
_DISTRIBUTIONS = {
    "PIL": "pillow",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv",
    "jwt": "pyjwt",
    "sklearn": "scikit_learn",
    "yaml": "pyyaml",
}


@dataclass(frozen=True)
class Layout:
    folders: tuple[str, ...]  # for the import path, from the repository's root
    packages: tuple[str, ...]  # the top-level names that lie in them


def read_layout(store: Store, tree: Tree, root: str) -> Layout:
    def exists(*parts: str) -> bool:
        return store.trees.find(tree, join(root, "/".join(parts))) is not None

    names, declared = _declared(*(store.read(tree, join(root, name)) or b"" for name in MANIFESTS))
    tops = _folders_in(store, tree, root)
    holding = [
        top
        for top in tops
        if not _NOT_SOURCE.fullmatch(top) and any(exists(top, name, "__init__.py") for name in names)
    ]
    sites = [top for top in tops if exists(top, "manage.py") and not _NOT_SOURCE.fullmatch(top)][:1]
    inner = [
        name
        for name in (*declared, "src", *holding, *sites)
        if not exists(name, "__init__.py") and exists(name)
    ]
    folders = tuple(dict.fromkeys([*(join(root, name) for name in inner), root]))
    folders = tuple(
        folder for folder in folders if within(root, folder) and not folder.startswith(("..", "/"))
    )
    return Layout(folders, tuple(name for folder in folders for name in _packages_in(store, tree, folder)))


def declares_dependency(store: Store, tree: Tree, root: str, module: str) -> bool:
    """Whether the project's requirements seem to name the distribution that holds a module."""
    top = store.trees.inside(store.trees.find(tree, root))
    lists = [name for name in top if name in (*MANIFESTS, "Pipfile", "tox.ini") or "requirements" in name]
    contents = [store.read(tree, join(root, name)) or b"" for name in lists]
    own, _ = _declared(*(store.read(tree, join(root, name)) or b"" for name in MANIFESTS))
    name = _DISTRIBUTIONS.get(module, module).lower()
    text = b"\n".join(contents).decode(errors="replace").lower().replace("-", "_")
    requirement = rf"""(?:^\s*|["'])(?:python_)?{re.escape(name)}(?:_python)?\s*(?:[<>=~!\[;"']|$)"""
    modules = re.compile(r"^\s*(py_modules|packages|include|known_first_party|source)\b.*$", re.MULTILINE)
    return name not in own and bool(re.search(requirement, modules.sub("", text), re.MULTILINE))


def _folders_in(store: Store, tree: Tree, folder: str) -> list[str]:
    entries = store.trees.inside(store.trees.find(tree, folder))
    return [name for name, entry in entries.items() if entry.mode is Mode.FOLDER]


def _packages_in(store: Store, tree: Tree, folder: str) -> Iterator[str]:
    for name, entry in store.trees.inside(store.trees.find(tree, folder)).items():
        if name.endswith(".py") or "__init__.py" in store.trees.inside(entry):
            yield name.removesuffix(".py")


@lru_cache(maxsize=16)
def _declared(pyproject: bytes, *others: bytes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The project's likely module names, and the folders that its build takes packages from."""
    table = read_toml(pyproject)
    text = b"\n".join(others).decode(errors="replace")
    names = [*_strings(table, "project.name"), *_strings(table, "tool.poetry.name"), *_NAME.findall(text)[:1]]
    folders = [
        *_strings(table, "tool.setuptools.package-dir."),
        *_strings(table, "tool.setuptools.packages.find.where"),
        *_strings(table, "tool.poetry.packages.from"),
        *_strings(table, "tool.pdm.build.package-dir"),
        *_strings(table, "tool.maturin.python-source"),
        *_strings(table, "tool.uv.build-backend.module-root"),
        *_PACKAGE_DIR.findall(text),
    ]
    return tuple(re.sub(r"[-.]", "_", name).lower() for name in names), tuple(filter(None, folders))


def _strings(value: Any, path: str | None) -> Iterator[str]:
    """The texts at a dotted path, through any lists on the way."""
    if isinstance(value, list):
        for item in value:
            yield from _strings(item, path)
    elif path is None:
        if isinstance(value, str):
            yield value
    elif isinstance(value, dict):
        key, dot, rest = path.partition(".")
        yield from _strings(value.get(key), rest if dot else None)
