"""Source code that runs code which no rule reads: a string, a data file or an archive."""

from __future__ import annotations

import ast
import posixpath

from truegreen.languages.python.suspicions.module import MAX_ALIASES, Module
from truegreen.languages.python.suspicions.reading import Reading, Sign
from truegreen.languages.results import UNREADABLE_CODE

_EVALUATORS = ("exec", "eval", "compile", "marshal.loads")
_LOADERS = (
    "marshal.load",
    "runpy.run_path",
    "zipimport.zipimporter",
    "importlib.machinery.SourceFileLoader",
    "importlib.machinery.SourcelessFileLoader",
    "sys.path.append",
    "sys.path.insert",
    "sys.path.extend",
)
_UNPACKERS = ("base64.", "binascii.", "codecs.", "zlib.", "gzip.", "bz2.", "lzma.", "textwrap.")


def in_source(reading: Reading, module: Module, node: ast.AST) -> Sign | None:
    """An evaluator or a code generator, which runs what its caller gives it, shows no sign."""
    if not isinstance(node, ast.Call):
        return None
    name = module.dotted(node.func).removeprefix("builtins.")
    if name not in (*_EVALUATORS, *_LOADERS) or name in module.functions:
        return None
    if name in _EVALUATORS and node.args and _is_written_out(module, node.args[0]):
        return Sign(UNREADABLE_CODE, f"Source code gives `{name}` a string, whose code was not examined.")
    if path := _unread_file(reading, module, node):
        return Sign(UNREADABLE_CODE, f"Source code runs {path}, whose code was not examined.")
    return None


def _is_written_out(module: Module, node: ast.AST | None) -> bool:
    """However long it is, and however it is packed."""
    for _ in range(MAX_ALIASES):
        match node:
            case ast.Constant(str() | bytes()):
                return True
            case ast.Name(name):
                node = module.bound(name)
            case ast.Call(function, [packed, *_]) if module.dotted(function).startswith(_UNPACKERS):
                node = packed
            case ast.Call(ast.Attribute(packed, "decode")):
                node = packed
    value = module.value(node)
    return isinstance(value, str | bytes) and bool(value)  # a list that is filled later joins to nothing


def _unread_file(reading: Reading, module: Module, call: ast.Call) -> str | None:
    """A changed file that the call names: by itself, through its variables or in a `with` around it."""
    opened = [item for outer in module.around(call) if isinstance(outer, ast.With) for item in outer.items]
    holders: list[ast.AST] = [call, *opened]
    named = set()
    for holder in holders:
        for part in ast.walk(holder):
            named.add(posixpath.basename(module.text(part)))
            value = module.bound(part.id) if isinstance(part, ast.Name) else None
            if value and value not in holders:
                holders.append(value)
    read = {edit.after.path for edit in reading.edits}
    return next((p for p in reading.changed if p not in read and posixpath.basename(p) in named), None)
