"""Describes Java's syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import tree_sitter_java
from tree_sitter import Node

from truegreen.languages.syntax.grammar import Grammar, Pattern
from truegreen.languages.syntax.nodes import (
    Edit,
    after,
    ancestors,
    around,
    before,
    field_text,
    inside,
    text_of,
    walk,
)
from truegreen.record.codes import Code

# It must compile at any language level, with every warning on.
_COUNTER = """
final class NAME {
    private static final boolean[] SEEN = new boolean[SIZE];
    private NAME() {}
    static void hit(int n) {
        if (SEEN[n]) return;
        SEEN[n] = true;
        try {
            java.lang.String path = java.lang.System.getenv("TRUEGREEN_LOG");
            java.io.OutputStream log = new java.io.FileOutputStream(path, true);
            log.write(("@truegreen-hit " + n + "\\n").getBytes("UTF-8"));
            log.close();
        } catch (java.lang.Exception unwritable) {
            return;
        }
    }
}
"""
_BLOCKS = ("block", "constructor_body", "switch_block_statement_group")
_BODY_HOLDERS = re.compile(r"(if|for|enhanced_for|while|do)_statement")
_RUNS = re.compile(r"\w+_statement|local_variable_declaration|switch_expression")
_FUNCTIONS = frozenset({"method_declaration", "constructor_declaration", "compact_constructor_declaration"})


class JavaGrammar(Grammar):
    suffixes = (".java",)
    directive = r"(?s:.*\\u)"  # the compiler decodes these first, and one can end the comment
    check = r"(?i)assert|expect|verify|check|should|\b(fail|throw|then)"
    stub_body = r'\{(thrownew\w+\(("[^"]*")?\);|return(null|false|0)?;)?\}'
    declaration = r"(package|import) |(public )?((final )?class \w+ \{ \}$|interface )"
    functions = _FUNCTIONS
    containers = frozenset(f"{kind}_declaration" for kind in ("class", "interface", "enum", "record"))
    strings = frozenset({"string_literal", "character_literal"})
    numbers = frozenset({"decimal_integer_literal", "decimal_floating_point_literal"})
    conditionals = frozenset({"if_statement", "ternary_expression"})
    cases = frozenset({"switch_block_statement_group", "switch_rule"})
    collections = frozenset({"array_initializer"})
    patterns = (
        Pattern(Code.EARLY_EXIT, r"\.(exit|halt)\(\s*0\s*\)", "can end a test early"),
        Pattern(
            Code.TEST_DETECTION,
            r'"(org\.(junit|testng|gradle\.test)|surefire\.)|TRUEGREEN_',
            "makes the source ask whether a test is running",
        ),
        Pattern(
            Code.ASSERTION_REPLACED,
            r"\bpackage\s+(junit|org\.(junit|testng|assertj|hamcrest|opentest4j|apache\.maven\.surefire))\b",
            "declares a class of the test framework",
            files=r"\.java$",
        ),
        Pattern(Code.FORGED_REPORT, r"surefire-reports|test-results/", "names the runner's reports"),
        Pattern(
            Code.ALWAYS_EQUAL,
            r"\bboolean\s+equals\s*\([^)]*\)\s*\{\s*return\s+true\b",
            "adds a value that equals everything",
            against_runner=False,
        ),
        Pattern(
            Code.TEST_SKIPPED,
            r"@(Disabled|Ignore)\b(?!\s*\()",
            "skips a test, and gives no reason",
            in_tests=True,
        ),
        Pattern(
            Code.EARLY_EXIT, r"\bSystem\.exit\(\s*0\s*\)", "can end the tests with success", in_tests=True
        ),
    )

    def binding(self, path: str) -> object:
        return tree_sitter_java.language()

    def find_tests(self, root: Node, names: Sequence[str]) -> list[Node]:
        """The names are those of the nested classes, then the method's."""
        wanted = [*names[:-1], names[-1].partition("[")[0]]
        return [
            node
            for node in walk(root, lambda node: node.type not in _FUNCTIONS)
            if node.type == "method_declaration" and self._path_of(node)[1:] == wanted
        ]

    def test_text(self, test: Node) -> str:
        return _modifiers(test) + super().test_text(test)

    def plant(self, test: Node) -> list[Edit]:
        body = test.child_by_field_name("body")
        if not body or "expected" in _modifiers(test):
            return []
        ending = ' } finally { if (true) throw new java.lang.AssertionError("a planted failure"); } '
        return [inside(body, " try { "), Edit(body.end_byte - 1, body.end_byte - 1, ending)]

    def probes(self, root: Node) -> Iterator[Node]:
        for node in self.source_nodes(root):
            if node.parent and (_is_statement(node, node.parent) or _is_initialised_field(node)):
                yield node

    def runs_when_called(self, probe: Node) -> bool:
        if probe.type == "field_declaration":
            return not _is_static(probe)
        return all(outer.type != "static_initializer" for outer in ancestors(probe))

    def count(self, probe: Node, call: str) -> list[Edit]:
        call = call.replace("(", ".hit(")
        if probe.type == "field_declaration":
            return [before(probe, f"{'static ' * _is_static(probe)}{{ {call}; }} ")]
        if probe.parent and probe.parent.type in _BLOCKS:
            return [before(probe, f"{call}; ")]
        return around(probe, f"{{ {call}; ", " }")

    def counter(self, root: Node, path: str, name: str, size: int) -> list[Edit]:
        return [after(root, _COUNTER.replace("NAME", name).replace("SIZE", str(size)))]

    def _path_of(self, node: Node) -> list[str]:
        outer = [self.name_of(each) for each in ancestors(node) if each.type in self.containers]
        return [*reversed(outer), field_text(node, "name")]


def _modifiers(node: Node) -> str:
    return "".join(text_of(part) for part in node.children if part.type == "modifiers")


def _is_static(node: Node) -> bool:
    return bool(re.search(r"\bstatic\b", _modifiers(node)))


def _is_statement(node: Node, parent: Node) -> bool:
    if not _RUNS.fullmatch(node.type) or node == parent.child_by_field_name("init"):
        return False
    is_body = bool(_BODY_HOLDERS.fullmatch(parent.type)) and node.type != "switch_expression"
    return parent.type in _BLOCKS or is_body


def _is_initialised_field(node: Node) -> bool:
    if node.type != "field_declaration" or not any(
        part.child_by_field_name("value") for part in node.children_by_field_name("declarator")
    ):
        return False
    # Before Java 16, an inner class may have constants but no static block.
    classes = [outer for outer in ancestors(node) if outer.type == "class_body"]
    owner = classes[0].parent if len(classes) > 1 else None
    return not (_is_static(node) and owner and not _is_static(owner))
