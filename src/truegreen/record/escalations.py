"""Hand-overs to a person. This is a stored format; see docs/formats.md."""

from __future__ import annotations

import time
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from truegreen.errors import UsageError
from truegreen.record.lines import append_line, read_lines
from truegreen.record.receipt import StopReason

ESCALATION_VERSION = 1


class Escalation(BaseModel, frozen=True):
    version: int = ESCALATION_VERSION
    at: float = Field(default_factory=time.time)
    run_id: str
    repo: str
    task: str
    stop_reason: StopReason
    reason: str
    question: str | None = None
    tried: tuple[str, ...] = ()  # one line for each attempt
    failures: dict[str, str] = {}  # the best attempt's, by test
    branch: str | None = None  # holds the best attempt
    resume: str  # the command that goes on from here


def escalations_path(home: Path) -> Path:
    return home / "escalations.jsonl"


def append_escalation(home: Path, escalation: Escalation) -> None:
    """Append an escalation, unless it repeats the run's last, as after a kill and a resume."""
    path, record = escalations_path(home), escalation.model_dump(mode="json")
    own = [
        line for line in read_lines(path) if isinstance(line, dict) and line.get("run_id") == record["run_id"]
    ]
    if not own or own[-1] | {"at": record["at"]} != record:
        append_line(path, record)


def read_escalations(home: Path) -> list[Escalation]:
    """Return the escalations, oldest first."""
    path = escalations_path(home)
    try:
        return [Escalation.model_validate(record) for record in read_lines(path)]
    except ValidationError as error:
        raise UsageError(
            f"{path} holds a line that is not an escalation: {error.errors()[0]['msg']}.",
            "Upgrade truegreen, or remove that line.",
        ) from None
