"""The user's standing approvals of what a repository asks to run on the host or with the network."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from truegreen.errors import SetupError, UsageError
from truegreen.settings.trust import Purpose

Confirm = Callable[[str, str], bool]


@dataclass(frozen=True)
class Approvals:
    home: Path
    root: Path
    purpose: Purpose
    confirm: Confirm | None

    def require(self, place: str, action: str, detail: str) -> None:
        """Asks once for each repository and exact text."""
        digest = hashlib.sha256(json.dumps([str(self.root), action, detail]).encode()).hexdigest()
        record = self.home / "approvals" / digest
        if record.exists():
            return
        if not (self.confirm and self.confirm(f"Let {place} {action}", detail)):
            raise UsageError(
                f"{place} asks to {action}, and you have not approved that:\n{detail}",
                f"Read it, then run `truegreen approve {self.purpose}`. "
                "Your own flags and variables need no approval.",
            )
        try:
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(f"{self.root}: {action}\n", errors="replace")
        except OSError as error:
            raise SetupError(
                f"Cannot store the approval in {record.parent}: {error.strerror}.",
                "Set TRUEGREEN_HOME to a folder that you can write.",
            ) from None
