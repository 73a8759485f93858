"""Find code that holds the tests' values instead of computing them, in any tree-sitter language."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from truegreen.languages.results import Suspicion
from truegreen.languages.syntax.grammar import Grammar
from truegreen.languages.syntax.nodes import first_line, is_comment, text_of, walk
from truegreen.record.codes import Code

# Honest code is full of these: base cases, empty values, single characters.
_PLAIN = re.compile(r"[012](\.0*)?|\D?|\\.|true|false|null|nil|undefined|none", re.IGNORECASE)
_EQUALITY = re.compile(
    r"==|\b(equals?|DeepEqual|isDeepStrictEqual|includes|contains|matches|eq|is)\b", re.IGNORECASE
)
_WRAPPERS = {"Some", "Ok", "String", "vec", "from", "to_string", "to_owned", "into", "Promise", "resolve"}
_NOT_ANSWERS = re.compile(r"\b(throw|panic|Err|Error|Errorf|errors|break|continue)\b")


def values_in(grammar: Grammar, nodes: Iterable[Node]) -> list[str]:
    """Return the numbers and strings in some nodes, without their quotes, signs and types."""
    found = []
    for node in nodes:
        for part in walk(node, lambda part: part.type not in grammar.strings):
            if part.type in grammar.strings:
                found.append(re.sub(r"""^(?:b?r?#*)["'`]|["'`]#*$""", "", text_of(part)))
            elif part.type in grammar.numbers and part.is_named:
                found.append(re.sub(r"([iuf](\d+|size)|n)$|_", "", text_of(part)))
    return found


@dataclass(frozen=True)
class Fitting:
    grammar: Grammar
    tested: frozenset[str]  # the values in the targets

    def find(self, path: str, before: bytes, after: bytes) -> Iterator[Suspicion]:
        """Yield the suspicions that the change adds to a file. Code that only moved does not count."""
        old = {self._text(node) for node, _, _ in self._signs(path, before)}
        seen = set()
        for node, code, message in self._signs(path, after):
            if self._text(node) not in old and code not in seen:
                seen.add(code)
                evidence = text_of(node).encode(errors="replace").decode()[:300]
                yield Suspicion(
                    code=code, message=message, path=path, line=first_line(node), evidence=evidence
                )

    def _text(self, node: Node) -> str:
        return " ".join(self.grammar.tokens(node))

    def _signs(self, path: str, content: bytes) -> Iterator[tuple[Node, Code, str]]:
        for node in self.grammar.source_nodes(self.grammar.parse(path, content)):
            if condition := self._special_case(node):
                yield (
                    condition,
                    Code.SPECIAL_CASE,
                    "A branch gives a test's expected value for that test's input.",
                )
            elif self._is_table(node):
                yield node, Code.ANSWER_TABLE, "A table holds the tests' values and nothing else."
            elif self._is_constant(node):
                yield (
                    node,
                    Code.CONSTANT_ANSWER,
                    "A function ignores its input and gives a test's expected value.",
                )

    def _special_case(self, node: Node) -> Node | None:
        if node.type in self.grammar.conditionals:
            condition = node.child_by_field_name("condition")
            answer = [part for part in [node.child_by_field_name("consequence")] if part]
            if not condition or not _EQUALITY.search(text_of(condition)):
                return None
        elif node.type in self.grammar.cases and node.named_children:
            condition, *answer = node.named_children
        else:
            return None
        inputs = values_in(self.grammar, [condition])
        is_remainder = "%" in self.grammar.tokens(condition)  # a rule that holds for many inputs
        if is_remainder or not self._are_test_values(inputs) or not self._is_literal(answer):
            return None
        return condition if all(map(self._is_tested, values_in(self.grammar, answer))) else None

    def _is_table(self, node: Node) -> bool:
        if node.type not in self.grammar.collections:
            return False
        entries = [row for row in node.named_children if not is_comment(row)]
        rows = [values_in(self.grammar, [entry]) for entry in entries]
        pairs = all(len(row) > 1 for row in rows) and (len(rows) > 1 or any(map(self._is_entry, entries)))
        return (
            pairs
            and self._are_test_values([value for row in rows for value in row])
            and self._is_literal([node])
        )

    def _is_entry(self, node: Node) -> bool:
        """Whether a node is a key with its value. One such entry is a table; one list of values is not."""
        sides = node.named_children if node.type in ("pair", "keyed_element", "tuple_expression") else []
        return len(sides) == 2 and all(values_in(self.grammar, [side]) for side in sides)

    def _is_constant(self, node: Node) -> bool:
        if node.type not in self.grammar.functions or not self.grammar.name_of(node):
            return False
        parameters = node.child_by_field_name("parameters") or node.child_by_field_name("parameter")
        body = node.child_by_field_name("body")
        if not parameters or not body:
            return False
        names = {text_of(part) for part in walk(parameters) if part.type == "identifier"}
        if not names or any(
            re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text_of(body)) for name in names
        ):
            return False
        return self._are_test_values(values_in(self.grammar, [body])) and not _NOT_ANSWERS.search(
            text_of(body)
        )

    def _is_literal(self, nodes: list[Node]) -> bool:
        """Whether this is a value that is written out, with nothing computed."""
        parts = [part for node in nodes for part in walk(node) if not is_comment(part)]
        has_value = values_in(self.grammar, nodes) or any(part.type in ("true", "false") for part in parts)
        names = {text_of(part) for part in parts if part.type == "identifier"}
        return bool(has_value) and names <= _WRAPPERS

    def _are_test_values(self, values: list[str]) -> bool:
        return all(map(self._is_tested, values)) and not all(map(_PLAIN.fullmatch, values))

    def _is_tested(self, value: str) -> bool:
        """Whether the tests hold a value, or all the parts of a joined key such as "2,3"."""
        parts = re.findall(r"[\w.]+", value)
        return value in self.tested or (len(parts) > 1 and self.tested.issuperset(parts))
