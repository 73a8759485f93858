"""Whether two versions of a file differ in layout, comments, doc text and version numbers alone."""

from __future__ import annotations

import ast
import re
from functools import lru_cache

from truegreen.languages.python.source.configuration import PYPROJECT, SHARED_INI, without_comments
from truegreen.languages.python.source.parsing import assigned_names, docstring, is_python, parse

_VERSION_NAME = re.compile(r"_*(version|release)(_info|_tuple)?_*", re.IGNORECASE)
_NUMBER = r"v?\d+(\.\d+)+[\w.+-]{0,30}"
_VERSION_LINE = re.compile(rf"^((current_)?version *[=:] *)?{_NUMBER}$", re.MULTILINE)
_VERSION_FILES = ("VERSION", "VERSION.txt", "version.txt", ".bumpversion.cfg")


def same_code(path: str, before: bytes, after: bytes) -> bool:
    name = path.rpartition("/")[2]
    if PYPROJECT.is_at(path):
        return PYPROJECT.same_but_version(before, after)
    if name in (*SHARED_INI, *_VERSION_FILES):
        return _without_version(before) == _without_version(after)
    return is_python(path) and _meaning(before) is not None and _meaning(before) == _meaning(after)


def _without_version(ini: bytes) -> str:
    return _VERSION_LINE.sub("", without_comments(ini.decode(errors="surrogateescape")))


@lru_cache(maxsize=4)
def _meaning(content: bytes) -> list[object] | None:
    """The tree, flattened. No recursion, because a long sum is a deep tree."""
    if not (module := parse(content)):
        return None
    blanked = {value for node in module.tree.body if (value := _version_in(node))}
    # A module that reads its own docstring may be driven by it, as with docopt.
    reads_doc = bool(re.search(rb"(?<![.\w])__doc__", content))
    flat: list[object] = []
    stack: list[object] = [module.tree]
    while stack:
        item = stack.pop()
        if isinstance(item, list):
            flat.append(len(item))
            stack += item
        elif not isinstance(item, ast.AST):
            flat.append((type(item), item))
        elif item not in blanked:
            flat.append(type(item))
            doc = None if reads_doc and item is module.tree else docstring(item)
            fields = (field for field in ast.iter_fields(item) if field[0] != "kind")  # the u of u""
            stack += [_code(value, doc) if name == "body" else value for name, value in fields]
    return flat


def _code(body: object, doc: ast.Expr | None) -> object:
    if not isinstance(body, list):
        return body
    return [node for node in body if node is not doc and not isinstance(node, ast.Pass)]


def _version_in(statement: ast.stmt) -> ast.expr | None:
    """The number in `__version__ = "1.2"`, or in `setup(version="1.2")`."""
    value = getattr(statement, "value", None)
    names = assigned_names(statement)
    if isinstance(value, ast.Call) and ast.unparse(value.func) in ("setup", "setuptools.setup"):
        value = next((keyword.value for keyword in value.keywords if keyword.arg == "version"), None)
    elif not names or not all(map(_VERSION_NAME.fullmatch, names)):
        return None
    parts = value.elts if isinstance(value, ast.Tuple) else [value]
    literals = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    return value if len(literals) == len(parts) and re.fullmatch(_NUMBER, ".".join(literals)) else None
