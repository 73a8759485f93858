"""Finds the call that declares a test, from the names that its runner reports."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from truegreen.languages.syntax.nodes import ancestors, field_text, text_of, walk

FUNCTIONS = frozenset(
    {"function_declaration", "generator_function_declaration", "function_expression", "arrow_function"}
    | {"generator_function", "method_definition"}
)
MIN_FIXED_CHARACTERS = 3  # in a title with placeholders; with fewer it could be any test's
REPEAT = re.compile(r"\[(\d{1,9})\]$")  # ends the id of a test whose title an earlier one has

_MODIFIERS = r"(\.(only|skip|todo|serial|concurrent|sequential|shuffle|each|for|skipIf|runIf))*([(`<].*)?"
_TEST = re.compile(rf"(it|test|specify|\w+\.test){_MODIFIERS}", re.DOTALL)
_GROUP = re.compile(rf"(describe|suite|context){_MODIFIERS}", re.DOTALL)
_PLACEHOLDER = re.compile(r"%[sdifjoOp#$]|\$\{.*?\}|\$[\w.#]+")


def find_calls(root: Node, names: Sequence[str]) -> list[Node]:
    wanted = " > ".join(names)
    found = []
    for call in (node for node in walk(root) if _declares(node, _TEST)):
        outer = [node for node in ancestors(call) if _declares(node, _TEST) or _declares(node, _GROUP)]
        titles = [_title(node) for node in [*reversed(outer), call]]
        if len(titles[-1].replace(".*", "")) >= MIN_FIXED_CHARACTERS or ".*" not in titles[-1]:
            found += [call] if re.fullmatch(" > ".join(titles), wanted, re.DOTALL) else []
    return found


def callback_of(call: Node) -> Node | None:
    return next((argument for argument in _arguments(call) if argument.type in FUNCTIONS), None)


def _declares(node: Node, callee: re.Pattern[str]) -> bool:
    if node.type != "call_expression" or not callback_of(node):
        return False
    return bool(callee.fullmatch(field_text(node, "function")))


def _arguments(call: Node) -> list[Node]:
    arguments = call.child_by_field_name("arguments")
    return arguments.named_children if arguments and arguments.type == "arguments" else []


def _title(call: Node) -> str:
    """A pattern for the titles that a call can give."""
    first = _arguments(call)[0]
    if first.type not in ("string", "template_string"):
        return ".*"
    text = re.sub(r"\\(['\"`\\])", r"\1", text_of(first)[1:-1])
    templated = first.type == "template_string" or re.search(r"\.(each|for)\b", field_text(call, "function"))
    return ".*".join(map(re.escape, _PLACEHOLDER.split(text) if templated else [text]))
