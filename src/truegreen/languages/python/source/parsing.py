"""A file's syntax tree, with the places of its nodes in the file's own bytes."""

from __future__ import annotations

import ast
import codecs
import itertools
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from truegreen.languages.base import Symbol
from truegreen.languages.python.source.numbering import encoding_of, keeps_its_lines
from truegreen.languages.results import Cause, Failure

Function = ast.FunctionDef | ast.AsyncFunctionDef
Declaration = Function | ast.ClassDef
Placed = ast.stmt | ast.expr

_NAME = "<truegreen: only read>"
_PARSING = threading.Lock()  # some releases of Python share the parser's depth count among threads
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
# A warning about a project's code, such as a bad escape, is for its own test run to give.
warnings.filterwarnings("ignore", module=_NAME)


class Edit(NamedTuple):
    start: int
    end: int
    replacement: bytes


class Module:
    """Shared between callers, so its tree is never changed."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        with _PARSING:
            self.tree = ast.parse(content, _NAME)
        self.encoding = encoding_of(content)
        if not keeps_its_lines(content, self.encoding):
            raise ValueError("its nodes have no places in its bytes")
        body = content.removeprefix(codecs.BOM_UTF8)
        self.lines = body.splitlines(keepends=True)
        self._starts = list(itertools.accumulate(map(len, self.lines), initial=len(content) - len(body)))

    def own_tree(self) -> ast.Module:
        """Return a tree that the caller may change. Parsing again is quicker than copying."""
        with _PARSING:
            return ast.parse(self.content, _NAME)

    def offset(self, line: int, column: int = 0) -> int:
        """`ast` counts columns in UTF-8, whatever the file is in."""
        if column and self.encoding != "utf-8":
            before = self.lines[line - 1].decode(self.encoding).encode()[:column]
            column = len(before.decode().encode(self.encoding))
        return self._starts[line - 1] + column

    def start(self, node: Placed) -> int:
        return self.offset(node.lineno, node.col_offset)

    def end(self, node: Placed) -> int:
        return self.offset(last_line(node), node.end_col_offset or 0)

    def raw(self, node: Placed) -> bytes:
        return self.content[self.start(node) : self.end(node)]

    def text(self, first: int, last: int) -> str:
        return b"".join(self.lines[first - 1 : last]).decode(self.encoding, "replace").replace("\r\n", "\n")

    def separator(self, statement: ast.stmt) -> bytes:
        """What must stand between this statement and a sibling."""
        before = self.content[self.offset(statement.lineno) : self.start(statement)]
        return b"; " if before.strip() else b"\n" + before


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def is_program(path: str, content: bytes) -> bool:
    """A module, or a script of any name."""
    interpreter = rb"#![^\n]*\b((python|pypy)(?![^\s/]*/)|uv run)"  # not a folder of that name
    return path.endswith((".py", ".pyw")) or bool(re.match(interpreter, content))


@lru_cache(maxsize=32)
def parse(content: bytes) -> Module | None:
    try:
        return Module(content)
    except _UNPARSABLE:
        return None


def parse_file(path: str, content: bytes | None) -> Module | None:
    return parse(content) if content is not None and is_python(path) else None


def syntax_error(path: str, content: bytes) -> Failure | None:
    try:
        compile(content, _NAME, "exec", dont_inherit=True)
    except _UNPARSABLE as error:
        line, text = getattr(error, "lineno", None), getattr(error, "text", None)
        return Failure(
            cause=Cause.BUILD,
            kind=type(error).__name__,
            message=getattr(error, "msg", None) or str(error),
            path=path,
            line=line,
            excerpt=f"> {line} | {text.rstrip()[:200]}" if text else "",
        )
    return None


def edited(content: bytes, edits: Iterable[Edit]) -> bytes:
    """Insertions at one place keep their order."""
    for start, end, replacement in sorted(dict.fromkeys(edits), key=lambda edit: edit[:2])[::-1]:
        content = content[:start] + replacement + content[end:]
    return content


def first_line(node: ast.stmt) -> int:
    """Decorators included."""
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


def last_line(node: Placed) -> int:
    return node.end_lineno or node.lineno


def docstring(scope: ast.AST) -> ast.Expr | None:
    if isinstance(scope, ast.Module | Declaration) and ast.get_docstring(scope, clean=False) is not None:
        return scope.body[0] if isinstance(scope.body[0], ast.Expr) else None
    return None


def statements(scope: ast.AST) -> Iterator[ast.stmt]:
    """Those of one scope, also under `if`, `try` and the like."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, ast.expr | Declaration):
            yield from statements(node)


def declarations(scope: ast.AST, prefix: str = "") -> Iterator[tuple[str, Declaration]]:
    """Classes, functions and methods by their dotted names; nothing from inside a function."""
    for node in statements(scope):
        if isinstance(node, Declaration):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from declarations(node, f"{prefix}{node.name}.")


def assigned_names(statement: ast.AST) -> list[str]:
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return []
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    return [target.id for target in targets if isinstance(target, ast.Name)]


def outline(module: Module) -> list[Symbol]:
    return [
        Symbol(name, _signature(node), first_line(node), last_line(node))
        for name, node in declarations(module.tree)
    ]


def _signature(node: Declaration) -> str:
    if isinstance(node, ast.ClassDef):
        bases = ", ".join(map(ast.unparse, [*node.bases, *node.keywords]))
        return f"class {node.name}({bases})" if bases else f"class {node.name}"
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{keyword} {node.name}({ast.unparse(node.args)}){returns}"
