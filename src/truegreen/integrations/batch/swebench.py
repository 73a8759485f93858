"""Read SWE-bench's task records, and write its predictions."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from truegreen.errors import UsageError

# All that is read. The other fields hold the answer: the true patch, its tests and the hints.
_FIELDS = {"instance_id": "id", "repo": "repo", "base_commit": "base", "problem_statement": "task"}


def is_record(record: dict[str, Any]) -> bool:
    return "instance_id" in record


def as_task(record: dict[str, Any], place: str) -> dict[str, Any]:
    if missing := [name for name in _FIELDS if not (record.get(name) and isinstance(record[name], str))]:
        raise UsageError(
            f"{place}: this SWE-bench record has no `{missing[0]}`.", f"It needs {', '.join(_FIELDS)}."
        )
    return {ours: record[theirs].strip() for theirs, ours in _FIELDS.items()}


def clone_of(name: str, clones: Path | None, place: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]*/\.?\w[\w.-]*", name):
        raise UsageError(f"{place}: `repo` is {name!r}.", "In a SWE-bench record it is OWNER/NAME.")
    for folder in (name, name.replace("/", "__")):
        if clones and (clones / folder / ".git").exists():
            return clones / folder
    where = clones or "repos"
    raise UsageError(
        f"{place}: there is no clone of {name}" + (f" in {clones}." if clones else "."),
        f"Run `git clone https://github.com/{name} {where}/{name}`, and pass --clones {where}.",
    )


def prediction(task_id: str, model: str | None, patch: bytes) -> dict[str, str]:
    return {
        "instance_id": task_id,
        "model_name_or_path": f"truegreen+{re.sub(r'[^A-Za-z0-9.-]+', '-', model)}" if model else "truegreen",
        "model_patch": patch.decode(errors="replace"),
    }
