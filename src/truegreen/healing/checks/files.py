"""Reads a repository's check files, from a tree or from disk."""

from __future__ import annotations

import re
from pathlib import Path

from truegreen.errors import UsageError
from truegreen.text import read_user_file
from truegreen.workspace import Store, Tree

FOLDER = ".truegreen/checks"
FILE_NAME = re.compile(r"[a-z_][a-z0-9_]{0,49}\.py")

Sources = dict[str, bytes]  # by the file's name without its suffix


def saved_in(store: Store, tree: Tree) -> Sources:
    names = store.trees.inside(store.trees.find(tree, FOLDER))
    return {_stem(name): store.read(tree, f"{FOLDER}/{name}") or b"" for name in names if _is_source(name)}


def saved_at(root: Path) -> Sources:
    sources = {}
    for path in sorted((root / FOLDER).glob("*")):
        if not _is_source(path.name):
            continue
        # A link would carry any file of the user's into the sandbox.
        if not (path.resolve().is_relative_to(root.resolve() / FOLDER) and path.is_file()):
            raise UsageError(f"{FOLDER}/{path.name} is not a plain file in that folder.", "Copy it there.")
        sources[_stem(path.name)] = read_user_file(path).encode()
    return sources


def check_files(sources: Sources) -> list[str]:
    """List the files that hold checks. One whose name starts with an underscore is only a helper module."""
    return sorted(name for name in sources if not name.startswith("_"))


def path_of(file: str) -> str:
    return f"{FOLDER}/{file}.py"


def _is_source(name: str) -> bool:
    return name.endswith(".py") and not name.startswith(".")


def _stem(name: str) -> str:
    if not FILE_NAME.fullmatch(name):
        raise UsageError(
            f"{FOLDER}/{name} cannot be a check file.",
            "Name it with lower-case letters, digits and underscores.",
        )
    return name.removesuffix(".py")
