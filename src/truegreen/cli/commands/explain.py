from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from truegreen.record.explanations import Explanation

_INTRODUCTION = """\
<!-- Generated from src/truegreen/record/explanations.toml by `truegreen explain --markdown`. -->

# Findings

Every finding in a receipt has a code, such as `no-red`. `truegreen explain no-red` prints its entry from this
page, and `truegreen explain` lists the codes. Plug-ins may add codes of their own.

A finding also has a severity. One that is `rejected` or `unproven` keeps the change from being verified, and
a `note` does not. The same code can have different severities, by how sure the evidence is."""


@click.command()
@click.argument("code", required=False)
@click.option("--markdown", is_flag=True, help="Print Markdown: the entry of CODE, or else a page of all.")
def command(code: str | None, markdown: bool) -> None:
    """Say what a finding's CODE means, with an example and what to do. Without a CODE, list them all."""
    from truegreen.cli.screen import Screen
    from truegreen.record.explanations import explain, explanations

    screen = Screen()
    entry = None if code is None else explain(code)
    if markdown:
        screen.write(["\n\n".join(_blocks(entry) if entry else _page(explanations().values()))])
    elif entry:
        screen.say((entry.code, "bold"))
        screen.say(entry.meaning, indent=2)
        screen.say()
        screen.rows(entry.labelled_advice)
    else:
        screen.say("`truegreen explain CODE` gives an example, and says what to do.")
        for topic, entries in groupby(explanations().values(), lambda entry: entry.topic):
            screen.heading(topic)
            screen.rows([(entry.code, entry.summary) for entry in entries])


def _page(all_entries: Iterable[Explanation]) -> Iterator[str]:
    yield _INTRODUCTION
    for topic, entries in groupby(all_entries, lambda entry: entry.topic):
        yield f"## {topic}"
        for entry in entries:
            yield from _blocks(entry)


def _blocks(entry: Explanation) -> list[str]:
    advice = "\n".join(f"- **{label}:** {text}" for label, text in entry.labelled_advice)
    return [f"### {entry.code}", entry.meaning, advice]
