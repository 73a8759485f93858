"""Reduces JavaScript or TypeScript to what runs, so that edits to types and to style compare as equal."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from truegreen.languages.syntax.nodes import field_text, is_comment, text_of, walk

_TYPE_LEVEL = re.compile(
    r"(type|asserts|type_predicate)_annotation|type_(arguments|parameters)|implements_clause"
    r"|(interface|type_alias|ambient)_declaration|(function|method|abstract_method|index)_signature"
    r"|override_modifier"
)
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")
_MEMBERS = ("public_field_definition", "method_definition")
_NAMES = ("identifier", "shorthand_property_identifier")
_OBEYED = re.compile(r"(//|/\*+)[\s*]*@(vitest|jest|jsx)")
_TYPE_DIRECTIVE = re.compile(rf"{_OBEYED.pattern}|(//|/\*+)[\s*]*(@ts-|/ <reference)")


def running_code(root: Node, with_types: bool) -> list[str]:
    """List the syntax tree in order, without comments, quote style or optional punctuation."""
    # A decorator can be given the types of what it decorates.
    typed = with_types or any(node.type == "decorator" for node in walk(root))
    kept = [node for node in walk(root, lambda node: typed or not _is_type(node)) if node.type in _NAMES]
    used = {text_of(node) for node in kept if node.parent and node.parent.type != "import_specifier"}
    has_markup = any(
        node.type.startswith("jsx_") for node in walk(root)
    )  # JSX calls names that it never shows
    code: list[str] = []
    pending: list[Node | str] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            code.append(node)
        elif is_comment(node):
            code += [text_of(node)] if (_TYPE_DIRECTIVE if typed else _OBEYED).match(text_of(node)) else []
        elif not typed and _is_cast(node):
            pending.append(next(part for part in node.named_children if not is_comment(part)))
        elif node.type == "string":
            code.append(f"'{text_of(node)[1:-1]}'")
        elif not node.child_count or node.type in ("template_string", "regex"):
            code.append(text_of(node))
        else:
            code.append(f"<{node.type.replace('optional_parameter', 'required_parameter')}")
            parts = [
                part
                for part in _parts(node)
                if typed or not (_is_type(part) or (_is_unused(part, used) and not has_markup))
            ]
            pending += [">", *reversed(parts)]
    return code


def _parts(node: Node) -> Iterator[Node]:
    """Yield children without separators, which matter only in a `for` and at the holes of an array."""
    children = node.children
    for at, part in enumerate(children):
        if part.type == ",":
            if children[at - 1].type in (",", "[") or is_comment(children[at - 1]):
                yield from [part] if node.type in ("array", "array_pattern") else []
        elif part.type != ";" or node.type == "for_statement":
            yield part


def _is_type(node: Node) -> bool:
    holder = node.parent.type if node.parent else ""
    if node.type in ("import_statement", "export_statement", "import_specifier", "export_specifier"):
        declared = node.child_by_field_name("declaration")
        return any(part.type == "type" for part in node.children) or bool(declared and _is_type(declared))
    # On a constructor's parameter, `private` and `readonly` make a field.
    if node.type in ("accessibility_modifier", "readonly", "?", "!") and holder in _MEMBERS:
        return True
    if node.type == "class_heritage":
        return all(part.type == "implements_clause" for part in node.children)
    return bool(_TYPE_LEVEL.fullmatch(node.type)) or (node.type == "?" and holder == "optional_parameter")


def _is_cast(node: Node) -> bool:
    if node.type != "parenthesized_expression":
        return node.type in _CASTS
    # Brackets end an optional chain, and those of `if (..)` are no part of the cast.
    in_expression = node.parent and not node.parent.type.endswith("_statement")
    return bool(in_expression) and node.children[1].type in _CASTS and "?." not in text_of(node)


def _is_unused(node: Node, used: set[str]) -> bool:
    """Whether an imported name serves in types alone. Its module may still be loaded, so that stays."""
    name = field_text(node, "alias") or field_text(node, "name")
    return node.type == "import_specifier" and name not in used
