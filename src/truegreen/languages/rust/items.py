"""Lists a Rust file's items, each with the attributes and the doc comments that stand before it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from truegreen.languages.syntax.nodes import field_text, is_comment, text_of

Key = tuple[str, ...]  # names an item in any version of its file

_FOR_TESTS = re.compile(r"#\[(cfg\((all\((.*,)?)?test[,)]|([\w:]*::)?(test|rstest|test_case|bench)[\](])")
_HOLDERS = ("mod_item", "impl_item", "trait_item")


@dataclass(frozen=True)
class Item:
    key: Key
    node: Node
    attributes: tuple[Node, ...]
    docs: tuple[Node, ...]

    @property
    def span(self) -> range:
        return range(
            min(part.start_byte for part in (self.node, *self.attributes, *self.docs)), self.node.end_byte
        )

    @property
    def attribute_text(self) -> str:
        return "\n".join("".join(text_of(attribute).split()) for attribute in self.attributes)

    @property
    def for_tests(self) -> bool:
        return bool(_FOR_TESTS.search(self.attribute_text))

    @property
    def body(self) -> Node | None:
        """The block of nested items, for a module, an `impl` or a trait."""
        return self.node.child_by_field_name("body") if self.node.type in _HOLDERS else None


def items_in(parent: Node, outer: Key = ()) -> Iterator[Item]:
    attributes: list[Node] = []
    docs: list[Node] = []
    seen: Counter[str] = Counter()
    for node in parent.named_children:
        if node.type == "attribute_item":
            attributes.append(node)
        elif is_comment(node):
            docs += [node] if node.child_by_field_name("outer") else []
        elif node.type != "inner_attribute_item":
            label = _label(node)
            seen[label] += 1
            yield Item((*outer, f"{label} {seen[label]}"), node, tuple(attributes), tuple(docs))
            attributes, docs = [], []


def all_items(parent: Node, outer: Key = ()) -> Iterator[Item]:
    """Yield items, also those in modules and `impl` blocks, but none inside an item that is for tests."""
    for item in items_in(parent, outer):
        yield item
        if item.body and not item.for_tests:
            yield from all_items(item.body, item.key)


def inner_docs(parent: Node) -> tuple[Node, ...]:
    return tuple(
        node for node in parent.named_children if is_comment(node) and node.child_by_field_name("inner")
    )


def _label(node: Node) -> str:
    if node.type == "impl_item":
        return f"impl {field_text(node, 'trait')} for {field_text(node, 'type')}"
    return f"{node.type} {field_text(node, 'name') or field_text(node, 'argument')}"
