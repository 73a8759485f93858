"""Stores the user's approvals of what a repository asks to run on the host or with the network."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from truegreen.errors import SetupError, UsageError

Purpose = Literal["records", "verify", "run", "check", "heal"]
Confirm = Callable[[str, str], bool]


@dataclass(frozen=True)
class Approvals:
    home: Path
    root: Path
    purpose: Purpose
    confirm: Confirm | None = field(compare=False)

    def require(self, place: str, action: str, detail: str) -> None:
        """Require the user's approval, asking once for each repository and exact text."""
        if not (self.has(action, detail) or self.ask(f"Let {place} {action}", detail, action, [detail])):
            raise UsageError(
                f"{place} asks to {action}, and you have not approved that:\n{detail}",
                f"Read it, then run `truegreen approve {self.purpose}`. "
                "Your own flags and variables need no approval.",
            )

    def has(self, action: str, item: str) -> bool:
        return self._record(action, item).exists()

    def ask(self, question: str, detail: str, action: str, items: Iterable[str]) -> bool:
        """Ask one question, and store a yes for each of the items that it is about."""
        if not (self.confirm and self.confirm(question, detail)):
            return False
        for record in (self._record(action, item) for item in items):
            try:
                record.parent.mkdir(parents=True, exist_ok=True)
                record.write_text(f"{self.root}: {action}\n", errors="replace")
            except OSError as error:
                raise SetupError(
                    f"Cannot store the approval in {record.parent}: {error.strerror}.",
                    "Set TRUEGREEN_HOME to a folder that you can write.",
                ) from None
        return True

    def _record(self, action: str, item: str) -> Path:
        digest = hashlib.sha256(json.dumps([str(self.root), action, item]).encode()).hexdigest()
        return self.home / "approvals" / digest
