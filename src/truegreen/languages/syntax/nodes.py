"""Walks syntax trees, and edits the text under them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def before(node: Node, text: str) -> Edit:
    return Edit(node.start_byte, node.start_byte, text)


def after(node: Node, text: str) -> Edit:
    return Edit(node.end_byte, node.end_byte, text)


def inside(block: Node, text: str) -> Edit:
    """Insert text just after a block's opening brace."""
    return Edit(block.start_byte + 1, block.start_byte + 1, text)


def around(node: Node, opening: str, closing: str) -> list[Edit]:
    return [before(node, opening), after(node, closing)]


def edited(content: bytes, edits: Iterable[Edit]) -> bytes:
    """Apply edits, which must not overlap. Insertions at one place keep their order."""
    parts, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += [content[position : edit.start], edit.text.encode(errors="surrogateescape")]
        position = edit.end
    return b"".join([*parts, content[position:]])


def walk(node: Node, enter: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """Yield parents before children, without recursion: generated code nests deeply."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if enter(node):
            pending.extend(reversed(node.children))


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def field_text(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    return node.end_point[0] + 1


def is_comment(node: Node) -> bool:
    return node.type in ("comment", "line_comment", "block_comment")
