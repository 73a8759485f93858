"""Finds the code in doc comments, which rustdoc runs as tests."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tree_sitter import Node

from truegreen.languages.rust.items import Key, all_items, inner_docs
from truegreen.languages.syntax.nodes import first_line, text_of

DOCTEST = "doctest"  # in a test's id, after its file

_MARK = re.compile(r"^\s*(//[/!]|/\*[*!]|\*(?!/))? ?")
_FENCE = re.compile(r"\s*(```|~~~)")


@dataclass(frozen=True)
class Example:
    line: int
    code: tuple[str, ...]  # with the opening fence, which says how it is run


def doc_comments(root: Node) -> dict[Key, tuple[Node, ...]]:
    """Collect the doc comments of every item outside the tests, and of the file itself."""
    comments: dict[Key, tuple[Node, ...]] = {("inner",): inner_docs(root)}
    for item in all_items(root):
        if not item.for_tests:
            comments[item.key] = item.docs
            comments |= {(*item.key, "inner"): inner_docs(item.body)} if item.body else {}
    return comments


def examples(comments: Sequence[Node]) -> list[Example]:
    found: list[tuple[int, list[str]]] = []
    fenced = indented = False
    previous = ""
    for comment in comments:
        for number, line in enumerate(text_of(comment).rstrip("\r\n").split("\n"), first_line(comment)):
            text = _MARK.sub("", line).rstrip()
            fence = bool(_FENCE.match(text))
            opens = not fenced and (fence or (text.startswith("    ") and not previous and not indented))
            found += [(number, [])] if opens else []
            indented = not fenced and not fence and (opens or (indented and text[:4].strip() == ""))
            if (opens or fenced or indented) and text:
                found[-1][1].append(text.strip())
            fenced ^= fence
            previous = text
    return [Example(line, tuple(code)) for line, code in found]


def example_numbers(root: Node) -> dict[int, int]:
    """Map each example's first line to its number within its item, which stays when lines move."""
    groups = map(examples, doc_comments(root).values())
    return {example.line: number for group in groups for number, example in enumerate(group, 1)}
