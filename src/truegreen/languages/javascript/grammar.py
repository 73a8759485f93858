"""Describes the syntax of JavaScript and TypeScript."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from truegreen.languages.javascript.calls import FUNCTIONS, REPEAT, callback_of, find_calls
from truegreen.languages.javascript.erasure import running_code
from truegreen.languages.javascript.patterns import PATTERNS
from truegreen.languages.syntax.grammar import Grammar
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

_TYPESCRIPT = (".ts", ".mts", ".cts")
# It must load as a module and as a script, under any runner, and in TypeScript with no declared globals.
_COUNTER = """
;function NAME(n = 0) {
  const seen ANY = NAME;
  if (seen[n]) return;
  seen[n] = true;
  const { process } ANY = { process: (globalThis CAST).process };
  const line = "@truegreen-hit " + n + "\\n";
  try { process.getBuiltinModule("node:fs").appendFileSync(process.env.TRUEGREEN_LOG, line); }
  catch { process && process.env.TRUEGREEN_LOG && process.stderr.write(line); }
}
"""
_BLOCKS = ("program", "statement_block", "switch_case", "switch_default")
_EXPRESSION_FIELDS = {
    "arrow_function": "body",
    **dict.fromkeys(("assignment_pattern", "object_assignment_pattern"), "right"),
    **dict.fromkeys(("field_definition", "public_field_definition", "required_parameter"), "value"),
}
_BODY_HOLDERS = re.compile(r"(if|for|for_in|while|do)_statement|else_clause")
_RUNS = re.compile(
    r"(expression|return|throw|if|for|for_in|while|do|switch|try|break|continue|labeled|export)_statement"
    r"|(lexical|variable)_declaration"
)
_COMPARISON = re.compile(
    r"(expect)\(.*\)\.(toBe|toEqual|toStrictEqual|to(?:\.deep)?\.equal)"
    r"|((?:\w+\.)*(?:equal|strictEqual|deepEqual|deepStrictEqual))|((?:\w+\.)?assert(?:\.ok)?)",
    re.DOTALL,
)
_ONE, _TWO = 'JSON.parse("1")', 'JSON.parse("2")'  # of a type that TypeScript lets anything take


class JavaScriptGrammar(Grammar):
    suffixes = (".js", ".mjs", ".cjs", ".jsx", ".tsx", *_TYPESCRIPT)
    directive = r"(//|/\*+)[\s*]*(@(vitest|jest|jsx|ts-)|/ <reference)"
    check = r"(?i)expect|assert|should|throw|reject|check|verify|\bt[.,)]|equal|\b(ok|done|fail)\b|\bgetBy"
    stub_body = r"""\{(throw(new)?\w*Error\((["'`][^"'`]*["'`])?\);?|return(undefined|null)?;?)?\}"""
    declaration = r"import |(export )?(declare |interface |type |class \w+ \{ \}$)|export (\*|\{.*\}) from "
    functions = FUNCTIONS
    containers = frozenset({"class_declaration", "abstract_class_declaration", "interface_declaration"})
    strings = frozenset({"string", "template_string", "regex"})
    numbers = frozenset({"number"})
    conditionals = frozenset({"if_statement", "ternary_expression"})
    cases = frozenset({"switch_case"})
    collections = frozenset({"object", "array"})
    patterns = PATTERNS

    def binding(self, path: str) -> object:
        if path.endswith(".tsx"):
            return tree_sitter_typescript.language_tsx()
        return (
            tree_sitter_typescript.language_typescript()
            if path.endswith(_TYPESCRIPT)
            else tree_sitter_javascript.language()
        )

    def name_of(self, node: Node) -> str:
        """A function without a name of its own has that of what it is assigned to."""
        if (own := field_text(node, "name")) or not node.parent:
            return own
        if node.parent.type == "export_statement":
            return "default"
        field = {"variable_declarator": "name", "assignment_expression": "left", "pair": "key"}.get(
            node.parent.type
        )
        return field_text(node.parent, field) if field else ""

    def inline_tests(self, root: Node) -> list[range]:
        """Vitest's in-source tests."""
        guarded = (node for node in root.named_children if node.type == "if_statement")
        return [range(*node.byte_range) for node in guarded if "meta.vitest" in field_text(node, "condition")]

    def test_text(self, test: Node) -> str:
        return text_of(callback_of(test))

    def find_tests(self, root: Node, names: Sequence[str]) -> list[Node]:
        if (found := find_calls(root, names)) or not (repeat := REPEAT.search(names[-1])):
            return found
        # Which calls declare a test only the runner knows, so all are given, the likeliest first.
        found, at = find_calls(root, [*names[:-1], names[-1][: repeat.start()]]), int(repeat[1]) - 1
        return found[at:] + found[:at]

    def plant(self, test: Node) -> list[Edit]:
        callback = callback_of(test)
        body = callback and callback.child_by_field_name("body")
        if not callback or not body:
            return []
        ending = f" }} finally {{ {_failing_check(body)}; }} "
        opening = f"{_failing_done(callback, body)} try {{ "
        if body.type != "statement_block":
            return around(body, f"{{{opening}return (", f"){ending}}}")
        return [inside(body, opening), Edit(body.end_byte - 1, body.end_byte - 1, ending)]

    def probes(self, root: Node) -> Iterator[Node]:
        for node in self.source_nodes(root):
            parent = node.parent
            if parent and (_is_statement(node, parent) or _is_lone_expression(node, parent)):
                yield node

    def runs_when_called(self, probe: Node) -> bool:
        return any(map(_defers, ancestors(probe)))

    def meaning(self, root: Node) -> list[str]:
        return running_code(root, with_types=True)

    def count(self, probe: Node, call: str) -> list[Edit]:
        holder = probe.parent.type if probe.parent else ""
        if holder in _EXPRESSION_FIELDS:
            return around(probe, f"({call}, ", ")")
        return [before(probe, f";{call}; ")] if holder in _BLOCKS else around(probe, f"{{ {call}; ", " }")

    def counter(self, root: Node, path: str, name: str, size: int) -> list[Edit]:
        typed = path.endswith((".tsx", *_TYPESCRIPT))
        text = _COUNTER.replace(" ANY", ": any" * typed).replace(" CAST", " as any" * typed)
        return [after(root, text.replace("NAME", name))]


def _is_statement(node: Node, parent: Node) -> bool:
    if not _RUNS.fullmatch(node.type) or node == parent.child_by_field_name("initializer"):
        return False
    if any(outer.type == "ambient_declaration" for outer in ancestors(node)):
        return False
    if node.type == "export_statement":
        declared = node.child_by_field_name("declaration")
        return bool(node.child_by_field_name("value") or (declared and _RUNS.fullmatch(declared.type)))
    if node.type == "expression_statement" and re.match(r"""["']use |super\(""", text_of(node)):
        return False  # these must stay first
    is_head = node == parent.child_by_field_name("condition")
    return parent.type in _BLOCKS or (bool(_BODY_HOLDERS.fullmatch(parent.type)) and not is_head)


def _is_lone_expression(node: Node, parent: Node) -> bool:
    """Whether a node is an arrow function's concise body, a field's first value or a default value."""
    field = _EXPRESSION_FIELDS.get(parent.type)
    if not field or node.type == "statement_block" or node != parent.child_by_field_name(field):
        return False
    # A function or a class takes its name from what it is assigned to, unless it is wrapped.
    return parent.type == "arrow_function" or node.type not in (*FUNCTIONS, "class")


def _defers(node: Node) -> bool:
    """Whether the code in a node waits for a call or a `new`. A module's wrapper is called on the spot."""
    if node.type.endswith("field_definition"):
        return all(part.type != "static" for part in node.children)
    if node.type not in FUNCTIONS:
        return False
    user = next(outer for outer in ancestors(node) if outer.type != "parenthesized_expression")
    callee = user.child_by_field_name("function")
    return not (callee and callee.start_byte <= node.start_byte < callee.end_byte)


def _failing_done(callback: Node, body: Node) -> str:
    """Make a test fail as it calls `done` too, since a runner may ignore what it throws after that."""
    parameters = callback.child_by_field_name("parameters") or callback.child_by_field_name("parameter")
    last = parameters and re.search(r"(?:^\(?|,)\s*([\w$]+)\s*(:[^,]*)?\)?$", text_of(parameters))
    if not last or re.search(rf"(?<![\w$]){re.escape(last[1])}\??\.", text_of(body)):
        return ""  # it takes none, or a context with methods
    name = last[1]
    # `Object` gives a value that TypeScript takes for any type.
    failing = f"Object(() => {{ {_failing_check(body)}; Object(truegreenDone)(); }})"
    return f' const truegreenDone = {name}; if (typeof {name} === "function") {name} = {failing};'


def _failing_check(body: Node) -> str:
    """Repeat the test's first assertion on unequal values. It passes only if the source has disabled it."""
    callees = (field_text(node, "function") for node in walk(body) if node.type == "call_expression")
    used = next(filter(None, map(_COMPARISON.fullmatch, callees)), None)
    if not used or "not." in used[0]:
        return 'throw new Error("a planted failure")'
    if used[1]:
        return f"expect({_ONE}).{used[2]}({_TWO})"
    return f"{used[3]}({_ONE}, {_TWO})" if used[3] else f"{used[4]}({_ONE} === {_TWO})"
