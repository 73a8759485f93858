"""Describes Go's syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import tree_sitter_go
from tree_sitter import Node

from truegreen.languages.syntax.grammar import Grammar, Pattern
from truegreen.languages.syntax.nodes import Edit, after, before, field_text, inside, is_comment, walk
from truegreen.record.codes import Code

_COUNTER = """
var NAME_seen [SIZE]uint32

func NAME(n int) {
	if truegreen_atomic.LoadUint32(&NAME_seen[n]) == 0 && truegreen_atomic.SwapUint32(&NAME_seen[n], 1) == 0 {
		flags := truegreen_os.O_APPEND | truegreen_os.O_WRONLY
		if log, err := truegreen_os.OpenFile(truegreen_os.Getenv("TRUEGREEN_LOG"), flags, 0); err == nil {
			log.WriteString("@truegreen-hit " + truegreen_strconv.Itoa(n) + "\\n")
			log.Close()
		}
	}
}
"""
_COUNTER_IMPORTS = '; import (truegreen_os "os"; truegreen_strconv "strconv"; truegreen_atomic "sync/atomic")'


class GoGrammar(Grammar):
    suffixes = (".go",)
    directive = r"//go:|// ?\+build|//export |//line |(?s:.*#(include|cgo))|(?i://\s*(unordered )?output:)"
    check = r"\.(Error|Fatal|Fail|Run\b)|\b(t|tb|f)[,)]|panic\(|(?i:output:|assert|expect|require)"
    stub_body = r'\{(panic\("[^"]*"\)|return((0|""|nil|false|[\w.]+\{\}),?)*)?\}'
    declaration = r"(package|import|type) "
    functions = frozenset({"function_declaration", "method_declaration"})
    containers = frozenset({"type_spec"})
    strings = frozenset({"interpreted_string_literal", "raw_string_literal", "rune_literal"})
    numbers = frozenset({"int_literal", "float_literal"})
    conditionals = frozenset({"if_statement"})
    cases = frozenset({"expression_case"})
    collections = frozenset({"literal_value"})
    patterns = (
        Pattern(
            Code.EARLY_EXIT,
            r"\b(os|syscall|unix)\.Exit\(\s*0\s*\)|\bruntime\.Goexit\(",
            "can end a test early",
        ),
        Pattern(
            Code.TEST_DETECTION,
            r'"testing"|"-?test\.\w*"|"\.test"|_test\.go|TRUEGREEN_',
            "makes the source ask whether a test is running",
        ),
        Pattern(
            Code.ASSERTION_REPLACED,
            r"\S*(testify|gomega|go-cmp|gotest\.tools|quicktest)\S*( v\S+)?\s*=>",
            "takes the tests' assertions from another source",
            files=r"(^|/)go\.mod$",
        ),
        Pattern(Code.FORGED_REPORT, r"--- PASS|=== RUN", "prints what looks like the runner's report"),
        Pattern(Code.RUNNER_PATCHED, r"//go:linkname\s+\w+\s+testing\.", "reaches into the testing package"),
        Pattern(
            Code.TEST_SKIPPED,
            r"\b\w+\.SkipNow\(|\bfunc Test\w*\(.*\{\s*\w+\.Skipf?\(",
            "skips a test",
            in_tests=True,
        ),
        Pattern(
            Code.EARLY_EXIT,
            r"\b(os|syscall)\.Exit\(\s*0\s*\)",
            "can end the tests with success",
            in_tests=True,
        ),
        Pattern(
            Code.RUNNER_PATCHED,
            r"\bos\.Std(out|err)\s*=[^=].*\n(?s:.*)\bm\.Run\(",
            "hides the report",
            in_tests=True,
        ),
    )

    def binding(self, path: str) -> object:
        return tree_sitter_go.language()

    def name_of(self, node: Node) -> str:
        receiver = re.search(r"(\w+)(\[.*\])?\s*\)$", field_text(node, "receiver"))
        return f"{receiver[1]}.{field_text(node, 'name')}" if receiver else field_text(node, "name")

    def find_tests(self, root: Node, names: Sequence[str]) -> list[Node]:
        declared = (node for node in root.named_children if node.type == "function_declaration")
        return [node for node in declared if self.name_of(node) == names[0]]

    def plant(self, test: Node) -> list[Edit]:
        parameter = re.fullmatch(r"\(\s*([^\W_]\w*)\s+\*[\w.]+\s*\)", field_text(test, "parameters"))
        body = test.child_by_field_name("body")
        if not parameter or not body or not self.name_of(test).startswith("Test"):
            return []
        return [inside(body, f' defer {parameter[1]}.Error("a planted failure"); ')]

    def probes(self, root: Node) -> Iterator[Node]:
        for node in walk(root):
            if (
                node.parent
                and node.parent.type == "statement_list"
                and node.is_named
                and not is_comment(node)
            ):
                yield node

    def count(self, probe: Node, call: str) -> list[Edit]:
        return [before(probe, f"{call}; ")]

    def counter(self, root: Node, path: str, name: str, size: int) -> list[Edit]:
        clauses = [node for node in root.named_children if node.type == "package_clause"]
        declaration = _COUNTER.replace("NAME", name).replace("SIZE", str(size))
        return [*(after(clause, _COUNTER_IMPORTS) for clause in clauses[:1]), after(root, declaration)]
