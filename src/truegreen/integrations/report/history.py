"""What the report draws from a journal: test runs by attempt, cost by role, and the transcript."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from truegreen.integrations import digest
from truegreen.record import events
from truegreen.record.events import Event
from truegreen.record.usage import Usage

# Test runs that do not show how an attempt stands.
_ASIDES = ("rerun", "second", "dispute", "settle")


@dataclass(frozen=True)
class Bar:
    """The last test run of one attempt."""

    label: str
    passed: int
    failing: int
    tally: str

    @property
    def total(self) -> int:
        return self.passed + self.failing


@dataclass(frozen=True)
class Passage:
    kind: str
    title: str
    body: str = ""


@dataclass
class Chapter:
    title: str
    passages: list[Passage] = field(default_factory=list)


def bars(journal: Sequence[Event]) -> list[Bar]:
    drawn = []
    for title, happened in _by_phase(journal):
        runs = [event for event in happened if isinstance(event, events.Tested)]
        if last := next((run for run in reversed(runs) if run.purpose not in _ASIDES), None):
            passed = last.counts.get("passed", 0) + last.counts.get("xpass", 0)
            failing = (
                sum(last.counts.values())
                - passed
                - last.counts.get("skipped", 0)
                - last.counts.get("xfail", 0)
            )
            drawn.append(Bar(title, passed, failing, digest.tally(last.counts)))
    return drawn


def usage_by_role(journal: Sequence[Event]) -> dict[str, Usage]:
    roles: dict[str, Usage] = defaultdict(Usage)
    for event in journal:
        if isinstance(event, events.Replied):
            roles[event.role] += event.usage
    return dict(roles)


def transcript(journal: Sequence[Event]) -> list[Chapter]:
    chapters = (
        Chapter(title, [p for event in happened for p in _passages(event)])
        for title, happened in _by_phase(journal)
    )
    return [chapter for chapter in chapters if chapter.passages]


def _by_phase(journal: Sequence[Event]) -> list[tuple[str, list[Event]]]:
    parts: list[tuple[str, list[Event]]] = [("start", [])]
    for event in journal:
        if isinstance(event, events.Entered):
            title = f"{event.phase.value} {event.attempt or ''}".strip()
            if title != parts[-1][0]:
                parts.append((title, []))
        parts[-1][1].append(event)
    return parts


def _passages(event: Event) -> Iterator[Passage]:
    match event:
        case events.Prompted(role=role):
            if event.system:
                yield Passage("prompt", f"Instructions for the {role}", event.system)
            # A tool's output has a passage of its own.
            for message in event.messages:
                if message.get("speaker") == "user":
                    yield Passage("prompt", f"To the {role}", message.get("text", ""))
        case events.Replied(role=role, message=message):
            parts = [message.get("text"), *map(_call, message.get("calls", ())), *event.faults]
            yield Passage("reply", f"The {role} replies", "\n\n".join(filter(None, parts)))
        case events.ToolUsed(refused=refused):
            title = f"{event.name} {event.subject}{' (refused)' if refused else ''}"
            yield Passage("warning" if refused else "tool", title, event.output)
        case events.Tested():
            yield Passage("tests", f"{event.purpose}: {digest.tally(event.counts)}", "\n".join(event.failing))
        case events.Noted():
            yield Passage("warning" if event.warning else "note", event.text)
        case events.Judged(receipt=receipt):
            yield Passage("judge", f"{receipt.verdict.value}: {receipt.reason}")
        case events.Deployed(ended=True):
            title = digest.deploy_line(event)
            yield Passage("tool" if event.exit_code == 0 else "warning", title, event.output)
        case events.Resumed():
            yield Passage("note", "Resumed", event.hint or "")
        case events.Failed():
            yield Passage("warning", event.message, event.fix)


def _call(call: dict[str, Any]) -> str:
    arguments = call.get("arguments", {})
    shown = (
        f"\n--- {name}\n{value if isinstance(value, str) else json.dumps(value)}"
        for name, value in arguments.items()
    )
    return f"{call.get('name')}{''.join(shown)}"
