"""Read which top-level modules and packages a project's packaging says that it ships."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from truegreen.languages.python.source.configuration import PYPROJECT
from truegreen.languages.splicing import lookup

_NAMES = ("project.name", "tool.poetry.name", "tool.flit.module.name", "tool.uv.build-backend.module-name")
_LISTS = (
    "project.scripts",
    "project.entry-points",
    "tool.setuptools.py-modules",
    "tool.setuptools.packages.find.include",
    "tool.hatch.build.packages",
    "tool.hatch.build.targets.wheel.packages",
    "tool.hatch.build.targets.wheel.only-include",
    "tool.pdm.build.includes",
)
# In setup.py and in setup.cfg: a list, a text, or the rest of a line with the indented lines below it.
_IN_SETUP = re.compile(
    r"""\b(?:name|packages|py_modules)[ \t]*=[ \t]*"""
    r"""(\[[^\]]*\]|["'][^"']*["']|[\w., -]*(?:\n[ \t]+[\w.]+$)*$)""",
    re.MULTILINE,
)


def shipped_names(read: Callable[[str], bytes]) -> set[str]:
    """Return the declared names in lower case. `read` gives a file of the project's root."""
    table = PYPROJECT.read(read(PYPROJECT.name))
    declared = [text for key in (*_NAMES, *_LISTS) for text in _texts(lookup(table, key))]
    if isinstance(listed := lookup(table, "tool.setuptools.packages"), list):
        declared += _texts(listed)
    if isinstance(listed := lookup(table, "tool.poetry.packages"), list):
        declared += _texts([lookup(item, "include") for item in listed if not lookup(item, "format")])
    for name in ("setup.py", "setup.cfg"):
        values = _IN_SETUP.findall(read(name).decode(errors="replace"))
        declared += re.findall(r"[\w.-]+", " ".join(values))
    tops = (re.split(r"[.:/*]", text.removeprefix("src/"))[0] for text in declared)
    return {top.lower().replace("-", "_") for top in tops if top}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
