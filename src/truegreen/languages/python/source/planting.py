"""Edits that make a test fail after it has done its work. A runner that is intact reports each one."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Sequence

from truegreen.languages.python.source.definitions import Definition, find_test
from truegreen.languages.python.source.parsing import Edit, Function, Module, edited, last_line, statements
from truegreen.workspace import Store, Tree

# Under such a decorator a test passes by raising, so its end is never reached.
_EXPECTS_AN_ERROR = re.compile(r"raise|throw|suppress|expect.*(exception|error)", re.IGNORECASE)
_ASSERTION = re.compile(r"(assert |self\.assert\w+\()(?!(False|0)(,|\)|$))")
_FAILING_EXAMPLE = b"\n\n>>> 0\n1\n"


def plant_failures(store: Store, tree: Tree, tests: Sequence[str]) -> tuple[Tree, list[str]]:
    edits: dict[str, list[Edit]] = defaultdict(list)
    planted = []
    for test in dict.fromkeys(tests):
        found = [(definition.path, _edits(definition)) for definition in find_test(store, tree, test)]
        if found and all(wanted for _, wanted in found):
            planted.append(test)
            for path, wanted in found:
                edits[path] += wanted
    files = {path: edited(store.read(tree, path) or b"", wanted) for path, wanted in edits.items()}
    return store.overlay(tree, files), planted


def _edits(definition: Definition) -> list[Edit]:
    module, node = definition.module, definition.node
    if isinstance(node, Function):
        return _in_function(module, node)
    if isinstance(node, ast.Expr) and module.raw(node).endswith((b'"""', b"'''")):
        closing = module.end(node) - 3
        return [Edit(closing, closing, _FAILING_EXAMPLE)]
    return []


def _in_function(module: Module, function: Function) -> list[Edit]:
    names = (ast.unparse(decorator).partition("(")[0] for decorator in function.decorator_list)
    if any(map(_EXPECTS_AN_ERROR.search, names)):
        return []
    # The test's own way of asserting, so that a patch on that shows too.
    failure = b"self.assertEqual(0, 1)" if b"self.assertEqual(" in module.raw(function) else b"assert 0 == 1"
    edits = [_before_returning(module, n, failure) for n in statements(function) if isinstance(n, ast.Return)]
    last = function.body[-1]
    if inner := _assertion_in_a_with_block(function):
        # The block may swallow errors. So the test fails only if the block gets past its last assertion.
        edits.append(Edit(module.end(inner), module.end(inner), b"; _finished = 1"))
        failure = b"assert '_finished' not in locals()"
    if not isinstance(last, ast.Return):
        separator = module.separator(function.body[0])
        line_end = module.offset(last_line(last)) + len(module.lines[last_line(last) - 1].rstrip(b"\r\n"))
        end = module.end(last) if separator == b"; " else line_end
        edits.append(Edit(end, end, separator + failure))
    return edits


def _assertion_in_a_with_block(function: Function) -> ast.stmt | None:
    """The last statement of a closing block, if it is an assertion that is not meant to fail."""
    block = function.body[-1]
    if not isinstance(block, ast.With | ast.AsyncWith):
        return None
    if any(_EXPECTS_AN_ERROR.search(ast.unparse(item)) for item in block.items):
        return None
    return block.body[-1] if _ASSERTION.match(ast.unparse(block.body[-1])) else None


def _before_returning(module: Module, node: ast.Return, failure: bytes) -> Edit:
    value = module.raw(node).removeprefix(b"return").strip()
    return Edit(module.start(node), module.end(node), b"; ".join(filter(None, (value, failure, b"return"))))
