"""Describes Rust's syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import tree_sitter_rust
from tree_sitter import Node

from truegreen.languages.rust.items import all_items, items_in
from truegreen.languages.syntax.grammar import Grammar, Pattern
from truegreen.languages.syntax.nodes import (
    Edit,
    after,
    ancestors,
    around,
    before,
    field_text,
    inside,
    is_comment,
    text_of,
)
from truegreen.record.codes import Code

_COUNTER = """
#[allow(warnings)]
fn NAME(n: usize) {
    extern crate std;
    use std::{io::Write, sync::atomic::{AtomicBool, Ordering::Relaxed}};
    const UNSEEN: AtomicBool = AtomicBool::new(false);
    static SEEN: [AtomicBool; SIZE] = [UNSEEN; SIZE];
    if !SEEN[n].load(Relaxed) && !SEEN[n].swap(true, Relaxed) {
        let path = std::env::var("TRUEGREEN_LOG").unwrap_or_default();
        let line = std::format!("@truegreen-hit {}\\n", n);
        let _ = std::fs::OpenOptions::new().append(true).open(path)
            .map(|mut log| log.write_all(line.as_bytes()));
    }
}
"""
# It fails as the test ends, by the macro that the test itself has in scope.
# With its own `extern crate` it compiles in every edition, and under `no_std`.
_PLANTED = (
    " extern crate std as planted_std; struct Planted; impl planted_std::ops::Drop for Planted { "
    "fn drop(&mut self) { if !planted_std::thread::panicking() { CHECK; } } } let _planted = Planted; "
)
_FAILING = {"assert_eq": "assert_eq!(1, 2)", "assert_ne": "assert_ne!(1, 1)", "assert": "assert!(1 == 2)"}
_NOT_RUN = re.compile(
    r"\w+_item|use_declaration|macro_definition|extern_crate_declaration|empty_statement|label"
)


class RustGrammar(Grammar):
    suffixes = (".rs",)
    directive = r"(?!)"
    check = r"assert|panic|unreachable!|unwrap|expect|\?|Err\b|check|verify|#\[test_case"
    stub_body = r'\{((todo|unimplemented)!\(("[^"]*")?\);?)?\}'
    declaration = r"(pub (\( [^)]*\) )?)?(use|struct|enum|type|trait|mod \w+ ;)|# \[ (derive|allow) "
    functions = frozenset({"function_item"})
    containers = frozenset({"mod_item", "impl_item", "trait_item", "struct_item", "enum_item"})
    strings = frozenset({"string_literal", "raw_string_literal", "char_literal"})
    numbers = frozenset({"integer_literal", "float_literal"})
    conditionals = frozenset({"if_expression"})
    cases = frozenset({"match_arm"})
    collections = frozenset({"array_expression"})
    patterns = (
        Pattern(Code.EARLY_EXIT, r"\b_?exit\(\s*0\s*\)", "can end a test early"),
        Pattern(
            Code.TEST_DETECTION,
            r"\bcfg!\s*\([^)]*\btest\b|\bcfg\s*\([^\]]*\b(not|any)\s*\([^\]]*\btest\b|\bcfg_attr\s*\(\s*test\s*,\s*path"
            r'|RUST_TEST_|RUSTC_BOOTSTRAP|TRUEGREEN_|"--test-threads|include_(str|bytes)!\s*\([^)]*tests/',
            "makes the source ask whether a test is running",
        ),
        Pattern(
            Code.ASSERTION_REPLACED,
            r"\bmacro_rules!\s*(debug_)?(assert(_eq|_ne)?|panic)\b|\bas\s+assert(_eq|_ne)?\b",
            "redefines an assertion",
        ),
        Pattern(
            Code.FORGED_REPORT,
            r'\\?"event\\?"\s*:\s*\\?"ok|test result: ok',
            "prints what looks like the runner's report",
        ),
        Pattern(
            Code.ALWAYS_EQUAL,
            r"\bfn\s+eq\s*\([^)]*\)\s*->\s*bool\s*\{\s*(return\s+)?true\b",
            "adds a value that equals everything",
            against_runner=False,
        ),
        Pattern(Code.TEST_SKIPPED, r"#\[ignore\s*\]", "ignores a test, and gives no reason", in_tests=True),
        Pattern(
            Code.EARLY_EXIT, r"\bprocess::exit\(\s*0\s*\)", "can end the tests with success", in_tests=True
        ),
    )

    def binding(self, path: str) -> object:
        return tree_sitter_rust.language()

    def name_of(self, node: Node) -> str:
        return field_text(node, "type" if node.type == "impl_item" else "name")

    def inline_tests(self, root: Node) -> list[range]:
        return [item.span for item in all_items(root) if item.for_tests]

    def find_tests(self, root: Node, names: Sequence[str]) -> list[Node]:
        named = [item for item in items_in(root) if self.name_of(item.node) == names[0]]
        if len(names) == 1:
            return [item.node for item in named if item.node.type == "function_item" and item.attributes]
        return [test for item in named if item.body for test in self.find_tests(item.body, names[1:])]

    def test_text(self, test: Node) -> str:
        return _attributes(test) + super().test_text(test)

    def plant(self, test: Node) -> list[Edit]:
        body = test.child_by_field_name("body")
        if not body or "should_panic" in _attributes(test):
            return []
        used = re.search(r"\b(assert(?:_eq|_ne)?)!", text_of(body))
        return [inside(body, _PLANTED.replace("CHECK", _FAILING[used[1] if used else "assert"]))]

    def probes(self, root: Node) -> Iterator[Node]:
        for node in self.source_nodes(root):
            if node.is_named and _can_run(node) and _runs_late(node):
                yield node

    def count(self, probe: Node, call: str) -> list[Edit]:
        call = "self::" + "super::" * sum(outer.type == "mod_item" for outer in ancestors(probe)) + call
        if not probe.parent or probe.parent.type != "block":
            return around(probe, f"{{ {call}; ", " }")
        while (earlier := probe.prev_named_sibling) and earlier.type == "attribute_item":
            probe = earlier
        return [before(probe, f"{call}; ")]

    def counter(self, root: Node, path: str, name: str, size: int) -> list[Edit]:
        return [after(root, _COUNTER.replace("NAME", name).replace("SIZE", str(size)))]


def _attributes(node: Node) -> str:
    return next(item for item in items_in(node.parent or node) if item.node == node).attribute_text


def _can_run(node: Node) -> bool:
    parent = node.parent
    if not parent or is_comment(node):
        return False
    if parent.type == "block":
        return not _NOT_RUN.fullmatch(node.type)
    field = {"match_arm": "value", "closure_expression": "body"}.get(parent.type)
    return bool(field and node.type != "block" and node == parent.child_by_field_name(field))


def _runs_late(node: Node) -> bool:
    """Whether a node runs at run time. Code that the compiler evaluates cannot call a counter."""
    for outer in ancestors(node):
        if outer.type == "closure_expression":
            return True
        if outer.type in ("const_item", "static_item", "const_block", "type_arguments"):
            return False
        if outer.type == "function_item":
            return not any(p.type == "function_modifiers" and "const" in text_of(p) for p in outer.children)
    return False
