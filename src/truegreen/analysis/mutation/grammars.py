"""Make mutants of code in a language that tree-sitter reads."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from tree_sitter import Node

from truegreen.languages.base import Mutant
from truegreen.languages.syntax.grammar import Grammar
from truegreen.languages.syntax.nodes import ancestors, first_line, text_of

_OPPOSITES = (
    ("+", "-"), ("*", "/"), ("<", "<="), (">", ">="), ("==", "!="), ("===", "!=="), ("&&", "||"), ("&", "|"),
    ("<<", ">>"), ("+=", "-="), ("*=", "/="), ("++", "--"), ("..", "..="), ("true", "false"),
)  # fmt: skip
_SWAPS = {"%": "*", "??": "&&"} | dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}
_OPERATIONS = (
    "binary_expression", "augmented_assignment_expression", "compound_assignment_expr",
    "assignment_statement", "update_expression", "inc_statement", "dec_statement", "range_expression",
)  # fmt: skip


def mutants(grammar: Grammar, path: str, content: bytes, lines: Collection[int]) -> list[Mutant]:
    return [
        Mutant(
            path,
            first_line(target),
            target.start_byte,
            target.end_byte,
            text.encode(errors="surrogateescape"),
        )
        for node in grammar.source_nodes(grammar.parse(path, content))
        if first_line(node) in lines and node.is_named
        for target, text in _variants(grammar, node)
        if not any(outer.type.endswith("_type") or "attribute" in outer.type for outer in ancestors(node))
    ]


def _variants(grammar: Grammar, node: Node) -> Iterator[tuple[Node, str]]:
    if node.type in _OPERATIONS:
        yield from (
            (part, _SWAPS[part.type]) for part in node.children if not part.is_named and part.type in _SWAPS
        )
    elif node.type in ("true", "false", "boolean_literal"):
        yield node, _SWAPS[text_of(node)]
    elif node.type in grammar.numbers and text_of(node).isdecimal():
        yield node, str(int(text_of(node)[:18]) + 1)
    elif node.type == "unary_expression" and node.children[0].type in ("!", "-"):
        yield node.children[0], ""
    elif node.type in grammar.conditionals:
        condition = node.child_by_field_name("condition")
        if condition and not condition.type.startswith("let_"):
            yield condition, f"(!({text_of(condition)}))"
