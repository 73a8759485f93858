"""Defines what a language must say about its syntax. The other modules here work from this alone."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Language, Node, Parser

from truegreen.languages.syntax.nodes import Edit, field_text, is_comment, text_of, walk


@dataclass(frozen=True)
class Pattern:
    """Text that an honest change seldom adds. Comments are blanked before it is looked for."""

    code: str
    regex: str
    message: str  # what the file does: "The change ..."
    in_tests: bool = False  # rather than in source
    files: str = ""  # a pattern of paths that need not be code, in place of `in_tests`
    against_runner: bool = True


class Grammar(ABC):
    suffixes: tuple[str, ...]
    patterns: Sequence[Pattern]
    directive: str  # comments that a tool obeys
    check: str  # what a test holds if it can fail on a wrong value, by itself or through a helper
    stub_body: str  # the tokens of a body that does nothing yet, without spaces
    declaration: str  # the start of a unit that declares a name and runs nothing

    # Types of node.
    functions: frozenset[str]
    containers: frozenset[str]  # they have a name, and declarations in their body
    strings: frozenset[str]
    numbers: frozenset[str]
    conditionals: frozenset[str]  # they have a condition and a consequence
    cases: frozenset[str]  # a value or a pattern, then what it leads to
    collections: frozenset[str]

    @abstractmethod
    def binding(self, path: str) -> object:
        """The tree-sitter grammar for this file."""

    @abstractmethod
    def find_tests(self, root: Node, names: Sequence[str]) -> list[Node]:
        """The code of the test that has these nested names."""

    @abstractmethod
    def plant(self, test: Node) -> list[Edit]:
        """Edits that fail a test once it has done its work, by its own assertions where that can be done."""

    @abstractmethod
    def probes(self, root: Node) -> Iterator[Node]:
        """The statements and expressions whose running can be counted, parents first."""

    @abstractmethod
    def count(self, probe: Node, call: str) -> list[Edit]:
        """Edits that make this call when the probe runs. They add no line."""

    @abstractmethod
    def counter(self, root: Node, path: str, name: str, size: int) -> list[Edit]:
        """Edits that declare the function which reports each number below `size` once. They move no line."""

    def inline_tests(self, root: Node) -> list[range]:
        """The bytes of a source file that are harness."""
        return []

    def runs_when_called(self, probe: Node) -> bool:
        """Whether a probe waits for a call, rather than runs as its file loads."""
        return True

    def meaning(self, root: Node) -> list[str]:
        """Return the code without layout, but with its shape, since a line break can end a statement."""
        nodes = walk(root, lambda node: not is_comment(node))
        return [*self.tokens(root), *(node.type for node in nodes if node.is_named and not is_comment(node))]

    def test_text(self, test: Node) -> str:
        """All of a test's code that could check something."""
        return field_text(test, "body")

    def name_of(self, node: Node) -> str:
        return field_text(node, "name")

    def reads(self, path: str) -> bool:
        return path.endswith(self.suffixes)

    def parse(self, path: str, content: bytes) -> Node:
        return _parse(self, path.rpartition(".")[2], content)

    def source_nodes(self, root: Node) -> Iterator[Node]:
        """Every node outside inline tests and comments."""
        tests = self.inline_tests(root)

        def is_source(node: Node) -> bool:
            return not is_comment(node) and not any(
                node.start_byte in span and node.end_byte <= span.stop for span in tests
            )

        return filter(is_source, walk(root, is_source))

    def tokens(self, node: Node) -> list[str]:
        """What the compiler reads, in order."""

        def has_parts(part: Node) -> bool:
            return part.child_count > 0 and part.type not in self.strings and not is_comment(part)

        leaves = (part for part in walk(node, has_parts) if not has_parts(part))
        kept = (
            text_of(leaf)
            for leaf in leaves
            if not is_comment(leaf) or re.match(self.directive, text_of(leaf))
        )
        return [token for token in kept if token.strip()]


@lru_cache(maxsize=64)
def _parse(grammar: Grammar, suffix: str, content: bytes) -> Node:
    return Parser(Language(grammar.binding(f".{suffix}"))).parse(content).root_node
