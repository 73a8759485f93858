"""Write and read a run's journal, from which resume, the display, the report and the receipt all work."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from truegreen.errors import UsageError
from truegreen.record.events import JOURNAL_VERSION, Checkpoint, Deployed, Event, Finished, Replied, Started
from truegreen.record.lines import append_line, read_lines
from truegreen.text import map_strings

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)

# What was paid for, and what a resume starts from, must outlast a power cut.
_DURABLE = (Started, Replied, Checkpoint, Deployed, Finished)


class Journal:
    def __init__(
        self,
        path: Path,
        on_event: Callable[[Event], None] | None = None,
        mask: Callable[[str], str] = str,
    ) -> None:
        self.path = path
        self._on_event = on_event
        self._mask = mask
        self._lock = threading.RLock()

    def write(self, event: Event) -> None:
        record = self.masked(event)
        with self._lock:
            append_line(self.path, record, durable=isinstance(event, _DURABLE))
            if self._on_event:
                self._on_event(_EVENT.validate_python(record))

    def masked(self, record: BaseModel) -> Any:
        """Return a record's JSON form, with secrets masked."""
        return map_strings(self._mask, record.model_dump(mode="json"))


def read_journal(path: Path) -> Iterator[Event]:
    for record in read_lines(path):
        if isinstance(record, dict) and record.get("version", JOURNAL_VERSION) != JOURNAL_VERSION:
            raise UsageError(
                f"{path} is a journal of version {record['version']}; this release reads {JOURNAL_VERSION}.",
                "Upgrade truegreen.",
            )
        try:
            yield _EVENT.validate_python(record)
        except ValidationError as error:
            raise UsageError(
                f"{path} holds a line that is not a journal event: {error.errors()[0]['msg']}.",
                "Restore the file, or delete the run's folder.",
            ) from None
