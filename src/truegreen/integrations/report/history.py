"""Extract from a journal what the report shows: test runs by attempt, cost by role, and the transcript."""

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

# Test runs that do not show an attempt's progress.
_SIDE_RUNS = ("rerun", "second", "dispute", "settle")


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
class Entry:
    kind: str
    title: str
    body: str = ""


@dataclass
class Section:
    title: str
    entries: list[Entry] = field(default_factory=list)


def bars(journal: Sequence[Event]) -> list[Bar]:
    drawn = []
    for title, happened in _by_phase(journal):
        runs = [event for event in happened if isinstance(event, events.Tested)]
        if last := next((run for run in reversed(runs) if run.purpose not in _SIDE_RUNS), None):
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


def transcript(journal: Sequence[Event]) -> list[Section]:
    sections = (
        Section(title, [p for event in happened for p in _entries(event)])
        for title, happened in _by_phase(journal)
    )
    return [section for section in sections if section.entries]


def _by_phase(journal: Sequence[Event]) -> list[tuple[str, list[Event]]]:
    parts: list[tuple[str, list[Event]]] = [("start", [])]
    for event in journal:
        if isinstance(event, events.Entered):
            title = f"{event.phase.value} {event.attempt or ''}".strip()
            if title != parts[-1][0]:
                parts.append((title, []))
        parts[-1][1].append(event)
    return parts


def _entries(event: Event) -> Iterator[Entry]:
    match event:
        case events.Prompted(role=role):
            if event.system:
                yield Entry("prompt", f"Instructions for the {role}", event.system)
            # A tool's output has an entry of its own.
            for message in event.messages:
                if message.get("speaker") == "user":
                    yield Entry("prompt", f"To the {role}", message.get("text", ""))
        case events.Replied(role=role, message=message):
            parts = [message.get("text"), *map(_call, message.get("calls", ())), *event.faults]
            yield Entry("reply", f"The {role} replies", "\n\n".join(filter(None, parts)))
        case events.ToolUsed(refused=refused):
            title = f"{event.name} {event.subject}{' (refused)' if refused else ''}"
            yield Entry("warning" if refused else "tool", title, event.output)
        case events.Tested():
            yield Entry("tests", f"{event.purpose}: {digest.tally(event.counts)}", "\n".join(event.failing))
        case events.Noted():
            yield Entry("warning" if event.warning else "note", event.text)
        case events.Judged(receipt=receipt):
            yield Entry("judge", f"{receipt.verdict.value}: {receipt.reason}")
        case events.Deployed(ended=True):
            title = digest.deploy_line(event)
            yield Entry("tool" if event.exit_code == 0 else "warning", title, event.output)
        case events.Resumed():
            yield Entry("note", "Resumed", event.hint or "")
        case events.Failed():
            yield Entry("warning", event.message, event.fix)


def _call(call: dict[str, Any]) -> str:
    arguments = call.get("arguments", {})
    shown = (
        f"\n--- {name}\n{value if isinstance(value, str) else json.dumps(value)}"
        for name, value in arguments.items()
    )
    return f"{call.get('name')}{''.join(shown)}"
