"""Find the code that a module with tests may also offer to the project's users."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from truegreen.languages.python.source.parsing import Declaration, assigned_names

# Functions that a runner calls by their names, and decorators that hand a function to a runner.
_RUNNER_HOOK = re.compile(r"pytest_\w+|load_tests|(set_?up|tear_?down)_?(module|function)?", re.IGNORECASE)
_RUNNER_DECORATOR = re.compile(r"(\w+\.)*(fixture|given|when|then|step|scenario)\b")


def is_test(node: ast.stmt) -> bool:
    """Tell whether a top-level statement is a test function or a class of tests."""
    if isinstance(node, ast.ClassDef) and any(map(is_test, node.body)):
        return True
    return isinstance(node, Declaration) and node.name.startswith(("test", "Test"))


def offered_code(module: ast.Module, *, is_library: bool) -> list[str]:
    """Return the public functions and classes that are not just the tests' helpers, with all that they use.

    A helper is used by the module's tests, and has no test named after it. A library has no helpers.
    """
    body = list(one_import_each(module.body))
    for_runner = [node for node in body if _is_for_runner(node)]
    is_library = is_library or any("__all__" in assigned_names(node) for node in body)
    helpers = [] if is_library else _with_all_used(for_runner, body)
    tested = {_plain(node.name) for node in for_runner if isinstance(node, Declaration)}
    offered = [
        node
        for node in body
        if isinstance(node, Declaration) and not node.name.startswith("_") and node not in for_runner
        if node not in helpers or f"test{_plain(node.name)}" in tested
    ]
    return sorted(map(ast.dump, _with_all_used(offered, body)))


def _is_for_runner(node: ast.stmt) -> bool:
    if not isinstance(node, Declaration):
        return False
    return (
        is_test(node)
        or node.name.endswith(("Test", "Tests"))
        or bool(_RUNNER_HOOK.fullmatch(node.name))
        or any(_RUNNER_DECORATOR.match(ast.unparse(decorator)) for decorator in node.decorator_list)
    )


def _with_all_used(start: Iterable[ast.stmt], body: list[ast.stmt]) -> list[ast.stmt]:
    """Return these statements, and those that define a name which they use, directly or not."""
    found = list(start)
    others = {node: bound_names(node) for node in body if node not in found}
    for node in found:  # it grows as it is read
        used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        for other in [other for other, names in others.items() if names & used]:
            found.append(other)
            del others[other]
    return found


def bound_names(node: ast.AST) -> set[str]:
    """Return the module-level names that a statement defines or alters."""
    if isinstance(node, Declaration):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
        return {each.id for each in ast.walk(node.value) if isinstance(each, ast.Name)}
    return {name for child in ast.iter_child_nodes(node) for name in bound_names(child)}


def one_import_each(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Split lists of imports, so that a name which is added for a test changes no other."""
    for node in body:
        if isinstance(node, ast.ImportFrom):
            yield from (ast.ImportFrom(node.module, [alias], node.level) for alias in node.names)
        else:
            yield node


def _plain(name: str) -> str:
    return name.lower().replace("_", "")
