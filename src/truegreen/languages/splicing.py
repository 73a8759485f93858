"""Manifests, in which some keys are harness and the rest is source."""

from __future__ import annotations

import json
import re
import tomllib
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Manifest:
    name: str  # of a JSON or a TOML file
    harness: tuple[str, ...]  # dotted keys
    versions: tuple[str, ...] = ()

    def is_at(self, path: str) -> bool:
        return path.rpartition("/")[2] == self.name

    def read(self, content: bytes | None) -> dict[str, Any]:
        """Empty, for a file that is missing or that cannot be parsed."""
        return self._parse(content) or {}

    def splice(self, source: bytes | None, harness: bytes | None) -> bytes | None:
        ours, theirs = self._parse(source), self._parse(harness)
        if ours is None or theirs is None:  # no part can be told from the rest
            return harness
        differing = [key for key in self.harness if lookup(ours, key) != lookup(theirs, key)]
        if not differing:
            return source
        text = (source or b"").decode("utf-8-sig")
        if self.name.endswith(".json"):
            indent = re.search(r"^[ \t]+", text, re.MULTILINE)
            _assign(ours, {key: lookup(theirs, key) for key in differing})
            return json.dumps(ours, indent=indent[0] if indent else 2, ensure_ascii=False).encode() + b"\n"
        import tomlkit

        document = tomlkit.parse(text)
        _assign(document, {key: lookup(theirs, key) for key in differing})
        return tomlkit.dumps(document).encode()

    def same_but_version(self, before: bytes, after: bytes) -> bool:
        old, new = self._parse(before), self._parse(after)
        if old is None or new is None:
            return before == after
        for table in (old, new):
            _assign(table, dict.fromkeys(self.versions))
        return json.dumps(old, default=str) == json.dumps(new, default=str)  # the order of `exports` matters

    def _parse(self, content: bytes | None) -> dict[str, Any] | None:
        try:
            text = (content or b"").decode("utf-8-sig")
            table = json.loads(text or "{}") if self.name.endswith(".json") else tomllib.loads(text)
        except (ValueError, RecursionError):
            return None
        return table if isinstance(table, dict) else None


OUR_TABLE = Manifest("pyproject.toml", harness=("tool.truegreen",))


def lookup(table: Any, key: str) -> Any:
    for part in key.split("."):
        table = table.get(part) if isinstance(table, dict) else None
    return table


def _assign(document: Any, values: dict[str, Any]) -> None:
    """None removes a key."""
    for key, value in values.items():
        if value is None and lookup(document, key) is None:
            continue
        *parents, last = key.split(".")
        table = document
        for part in parents:
            if not isinstance(table.get(part), dict):
                table[part] = {}
            table = table[part]
        if value is None:
            del table[last]
        else:
            table[last] = value
