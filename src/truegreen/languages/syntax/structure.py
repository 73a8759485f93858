"""Outlines what a file declares, and compares two versions of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from truegreen.languages.base import Symbol
from truegreen.languages.results import Cause, Failure
from truegreen.languages.syntax.grammar import Grammar
from truegreen.languages.syntax.nodes import ancestors, first_line, is_comment, last_line, text_of, walk


def syntax_error(grammar: Grammar, path: str, content: bytes) -> Failure | None:
    for node in walk(grammar.parse(path, content), lambda node: node.has_error):
        if node.is_missing or node.is_error:
            near = text_of(node).strip().partition("\n")[0][:60]
            message = f"expected `{node.type}`" if node.is_missing else f"cannot parse `{near}`"
            return Failure(
                cause=Cause.BUILD, kind="SyntaxError", message=message, path=path, line=first_line(node)
            )
    return None


def outline(grammar: Grammar, path: str, content: bytes) -> list[Symbol]:
    named = grammar.functions | grammar.containers
    symbols = []
    for node in walk(grammar.parse(path, content), lambda node: node.type not in grammar.functions):
        if node.type in named and grammar.name_of(node):
            outer = [grammar.name_of(each) for each in ancestors(node) if each.type in grammar.containers]
            name = ".".join([*reversed(outer), grammar.name_of(node)])
            symbols.append(Symbol(name, _signature(node, content), first_line(node), last_line(node)))
    return symbols


def _signature(node: Node, content: bytes) -> str:
    body = node.child_by_field_name("body")
    head = content[node.start_byte - node.start_point[1] : body.start_byte if body else node.end_byte]
    text = head.decode(errors="replace")
    return " ".join((text if body else text.partition("{")[0]).split())[:200]


def same_code(grammar: Grammar, path: str, before: bytes, after: bytes) -> bool:
    old, new = grammar.parse(path, before), grammar.parse(path, after)
    # JavaScript ends a statement at a lone carriage return, and its grammar here does not.
    if old.has_error or new.has_error or any(re.search(rb"\r(?!\n)", text) for text in (before, after)):
        return before == after
    return grammar.meaning(old) == grammar.meaning(new)


def only_adds_stubs(grammar: Grammar, path: str, before: bytes | None, after: bytes) -> bool:
    root = grammar.parse(path, after)
    old = Counter(_code(grammar, grammar.parse(path, before or b"")))
    new = Counter(_code(grammar, root))
    added = new - old
    return not root.has_error and not old - new and all(_is_stub(grammar, unit) for unit in added)


def _code(grammar: Grammar, root: Node) -> Iterator[str]:
    """Each declaration's tokens, with a mark in place of a body that does nothing."""
    tests = grammar.inline_tests(root)
    for unit in _units(grammar, root):
        if any(unit.start_byte in span for span in tests):
            continue
        code = " ".join(grammar.tokens(unit))
        function = next((node for node in walk(unit) if node.type in grammar.functions), None)
        body = function.child_by_field_name("body") if function else None
        tokens = grammar.tokens(body) if body else []
        if body and re.fullmatch(grammar.stub_body, "".join(tokens)):
            head, _, tail = code.rpartition(" ".join(tokens))
            code = f"{head}{_STUB}" if tail.strip() in ("", ";") else code
        if not re.fullmatch(_EXPORT_LIST, code):
            yield code


_STUB = "{ stub }"
_EXPORT_LIST = r"(module \. exports =|export) (\{[\w$ ,]*\}|[\w$]+)( ;)?"  # it grows with each new name


def _units(grammar: Grammar, parent: Node) -> Iterator[Node]:
    for node in parent.named_children:
        inner = node.child_by_field_name("declaration") or node  # under `export`
        body = inner.child_by_field_name("body") if inner.type in grammar.containers else None
        if body and any(part.type in grammar.functions for part in walk(body)):
            yield from _units(grammar, body)
        elif not is_comment(node):
            yield node


def _is_stub(grammar: Grammar, code: str) -> bool:
    return code.endswith(_STUB) or bool(re.match(grammar.declaration, code))
