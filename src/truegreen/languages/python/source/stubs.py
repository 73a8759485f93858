"""Whether an edit adds only what a test needs to import: declarations that do nothing yet."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from truegreen.languages.python.source.parsing import Declaration, Function, assigned_names, statements

_EMPTY = ("pass", "...", "return", "return None", "return NotImplemented", "raise NotImplementedError")


def only_adds_stubs(before: ast.Module | ast.ClassDef, after: ast.Module | ast.ClassDef) -> bool:
    taken = {name for node in statements(before) for name in _bound(node)}
    old = _code(before.body)[::-1]
    for node in _code(after.body):
        if old and _grows_into(old[-1], node):
            old.pop()
        elif not _is_stub(node) or taken.intersection(_bound(node)):
            return False
    return not old


def _code(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    return [node for node in body if not _does_nothing(node) and assigned_names(node) != ["__all__"]]


def _does_nothing(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _grows_into(old: ast.stmt, new: ast.stmt) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        heads = [(c.name, [*map(ast.dump, [*c.bases, *c.keywords, *c.decorator_list])]) for c in (old, new)]
        return heads[0] == heads[1] and only_adds_stubs(old, new)
    if isinstance(old, ast.ImportFrom) and isinstance(new, ast.ImportFrom):
        kept = set(map(ast.dump, old.names)).issubset(map(ast.dump, new.names))
        return kept and (old.module, old.level) == (new.module, new.level)
    if isinstance(old, Function) and isinstance(new, Function) and _is_stub(old):
        return old.name == new.name and _is_stub(new)
    return ast.dump(old) == ast.dump(new)


def _bound(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name for alias in node.names]
    return [node.name] if isinstance(node, Declaration) else assigned_names(node)


def _is_stub(node: ast.stmt) -> bool:
    if isinstance(node, Declaration) and not all(map(_is_plain, node.decorator_list)):
        return False
    if isinstance(node, Function):
        defaults = [value for value in (*node.args.defaults, *node.args.kw_defaults) if value]
        return all(map(_is_plain, defaults)) and all(map(_is_empty, _code(node.body)))
    if isinstance(node, ast.ClassDef):
        return all(map(_is_plain, node.bases)) and all(map(_is_stub, _code(node.body)))
    if isinstance(node, ast.AnnAssign):
        return node.value is None
    return isinstance(node, ast.Import | ast.ImportFrom) and "*" not in _bound(node)


def _is_empty(node: ast.stmt) -> bool:
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        return ast.unparse(node.exc.func) == "NotImplementedError" and all(map(_is_plain, node.exc.args))
    return ast.unparse(node) in _EMPTY


def _is_plain(value: ast.expr) -> bool:
    """It holds no logic: names and literals, and at most a call with keywords, as `dataclass` takes."""
    parts = [keyword.value for keyword in value.keywords] if isinstance(value, ast.Call) else [value]
    logic = ast.Call | ast.Lambda | ast.NamedExpr | ast.comprehension
    positional = isinstance(value, ast.Call) and bool(value.args)
    return not positional and not any(isinstance(node, logic) for part in parts for node in ast.walk(part))
