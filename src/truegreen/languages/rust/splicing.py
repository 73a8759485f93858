"""Combines the tests of one version of a Rust file with the source of another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from truegreen.languages.rust.doctests import doc_comments, examples
from truegreen.languages.rust.items import Item, all_items
from truegreen.languages.syntax.grammar import Grammar
from truegreen.languages.syntax.nodes import Edit, edited, inside, text_of


def splice_tests(grammar: Grammar, source: bytes, harness: bytes) -> bytes:
    ours, theirs = grammar.parse(".rs", source), grammar.parse(".rs", harness)
    edits = [*_test_edits(grammar, ours, theirs, harness), *_doctest_edits(ours, theirs)]
    if not edits:
        return source
    spliced = edited(source, edits)
    # Where only tests differ, the result is the other version itself, whose runs are known already.
    return harness if _without_blank_lines(spliced) == _without_blank_lines(harness) else spliced


def _test_edits(grammar: Grammar, ours: Node, theirs: Node, harness: bytes) -> Iterator[Edit]:
    items = {item.key: item for item in all_items(ours)}
    wanted = {item.key: item for item in all_items(theirs) if item.for_tests}

    def tokens(item: Item) -> list[str]:
        return [token for part in (*item.attributes, item.node) for token in grammar.tokens(part)]

    def text(item: Item) -> str:
        return harness[item.span.start : item.span.stop].decode(errors="surrogateescape")

    for key, item in items.items():
        if item.for_tests and not (key in wanted and tokens(wanted[key]) == tokens(item)):
            yield Edit(item.span.start, item.span.stop, text(wanted[key]) if key in wanted else "")
    for key, item in wanted.items():
        if key in items and items[key].for_tests:
            continue
        if len(key) == 1:
            yield Edit(ours.end_byte, ours.end_byte, f"\n{text(item)}\n")
        elif (holder := items.get(key[:-1])) and holder.body and not holder.for_tests:
            yield Edit(holder.body.end_byte - 1, holder.body.end_byte - 1, f"\n{text(item)}\n")


def _doctest_edits(ours: Node, theirs: Node) -> Iterator[Edit]:
    """Take the other version's doc examples. An item that it lacks keeps its own."""
    items = {item.key: item for item in all_items(ours)}
    wanted = doc_comments(theirs)
    for key, comments in doc_comments(ours).items():
        if key not in wanted or _code(comments) == _code(wanted[key]):
            continue
        text = "".join(text_of(comment).rstrip("\n") + "\n" for comment in wanted[key])
        if comments:
            yield Edit(comments[0].start_byte, comments[0].end_byte, text)
            yield from (Edit(comment.start_byte, comment.end_byte, "") for comment in comments[1:])
        elif key in items:
            yield Edit(items[key].span.start, items[key].span.start, text)
        else:
            body = items[key[:-1]].body if key[:-1] else None
            yield inside(body, text) if body else Edit(0, 0, text)


def _code(comments: Sequence[Node]) -> list[tuple[str, ...]]:
    return [example.code for example in examples(comments)]


def _without_blank_lines(content: bytes) -> list[bytes]:
    return [line for line in content.splitlines() if line.strip()]
