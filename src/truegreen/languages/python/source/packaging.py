"""Classify edits to a Python project's packaging and tool settings. What is not known to be inert is code."""

from __future__ import annotations

import ast
import configparser
from fnmatch import fnmatchcase

from truegreen.languages.base import EditKind
from truegreen.languages.python.source.configuration import TOOLS
from truegreen.languages.python.source.equivalence import same_code
from truegreen.languages.python.source.parsing import Edit, edited, parse

_DEPENDENCIES = ("install_requires", "extras_require", "tests_require", "setup_requires", "python_requires")
_METADATA = (
    *("author", "author_email", "maintainer", "maintainer_email", "classifiers", "keywords", "platforms"),
    *("description", "long_description", "long_description_content_type"),
    *("license", "license_file", "license_files", "url", "download_url", "project_urls"),
)
# Patterns of "section key" in setup.cfg. The first that matches counts.
_SETUP_CFG = {
    "metadata name": EditKind.CODE,
    "metadata *": EditKind.METADATA,
    "bdist_wheel universal": EditKind.METADATA,
    "options.extras_require *": EditKind.DEPENDENCIES,
    **{f"options {key}": EditKind.DEPENDENCIES for key in _DEPENDENCIES},
    **{f"{tool}[ :.-]*": EditKind.TOOLING for tool in (*TOOLS, "tool:isort", "aliases")},
}


def setup_cfg_edits(before: bytes | None, after: bytes | None) -> set[EditKind]:
    old, new = _options(before), _options(after)
    if old is None or new is None:
        return {EditKind.CODE}
    changed = (key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
    return {_kind_of_option(key, old.get(key, ""), new.get(key, "")) for key in changed} or {
        EditKind.COMMENTS
    }


def setup_py_edits(before: bytes, after: bytes) -> set[EditKind]:
    """Tell the literal arguments of `setup()` that only describe the project from its logic."""
    (old, old_rest), (new, new_rest) = _split_setup(before), _split_setup(after)
    if not same_code("setup.py", old_rest, new_rest):
        return {EditKind.CODE}
    changed = (name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    kinds = {EditKind.DEPENDENCIES if name in _DEPENDENCIES else EditKind.METADATA for name in changed}
    return kinds or {EditKind.COMMENTS}


def _kind_of_option(key: str, old: str, new: str) -> EditKind:
    if key == "metadata version" and same_code("VERSION", old.encode(), new.encode()):
        return EditKind.COMMENTS
    return next((kind for pattern, kind in _SETUP_CFG.items() if fnmatchcase(key, pattern)), EditKind.CODE)


def _options(content: bytes | None) -> dict[str, str] | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string((content or b"").decode("utf-8-sig"))
    except (configparser.Error, ValueError):
        return None
    return {f"{section} {key}": value for section in parser for key, value in parser[section].items()}


def _split_setup(content: bytes) -> tuple[dict[str, str], bytes]:
    """Return the descriptive arguments that are literals, and the file without them."""
    module = parse(content)
    if module is None:
        return {}, content
    found: dict[str, str] = {}
    edits = []
    for node in ast.walk(module.tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("setup", "setuptools.setup"):
            inert = [
                k for k in node.keywords if k.arg in (*_DEPENDENCIES, *_METADATA) and _is_literal(k.value)
            ]
            found |= {str(keyword.arg): ast.dump(keyword.value) for keyword in inert}
            rest = ast.Call(node.func, node.args, [k for k in node.keywords if k not in inert])
            text = ast.unparse(rest).encode(module.encoding, "backslashreplace")
            edits.append(Edit(module.start(node), module.end(node), text))
    return (found, edited(content, edits)) if len(edits) == 1 else ({}, content)


def _is_literal(node: ast.expr) -> bool:
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError):
        return False
    return True
