"""Finds which names the files of a tree mention."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

from truegreen.workspace.objects import Objects
from truegreen.workspace.trees import Tree

# These name files and variables without using them.
_NOT_SEARCHED = ("*ignore", "*.md", "*.rst", "*.lock", "*-lock.*")
# The pattern must fit one argument.
_NAMES_PER_SEARCH = 200
_LONGEST_NAME = 150


def mentioned(objects: Objects, tree: Tree, names: Collection[str]) -> set[str]:
    """Return those of the names that stand as whole words in the tree's code or configuration."""
    wanted = sorted(name for name in names if name and name.isprintable() and len(name) <= _LONGEST_NAME)
    excluded = [f":(exclude){glob}" for glob in _NOT_SEARCHED]
    found: set[str] = set()
    for start in range(0, len(wanted), _NAMES_PER_SEARCH):
        pattern = "|".join(map(_escaped, wanted[start : start + _NAMES_PER_SEARCH]))
        output = objects.git.run("grep", "-hoIwE", "-e", pattern, tree, "--", *excluded, allowed=(0, 1))
        found.update(os.fsdecode(output).split("\n"))
    return found.intersection(wanted)


def _escaped(name: str) -> str:
    """Escape for POSIX, where `re.escape` adds backslashes that have no meaning."""
    return re.sub(r"[.\[\\()*+?{|^$]", r"\\\g<0>", name)
