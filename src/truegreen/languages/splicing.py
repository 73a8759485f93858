"""Compares and combines manifests, in which some keys are harness and the rest is source."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from truegreen.languages.base import EditKind


@dataclass(frozen=True)
class Manifest:
    name: str  # of a JSON or a TOML file
    harness: tuple[str, ...]  # dotted keys
    versions: tuple[str, ...] = ()
    # Dotted keys by what an edit to them is. A key inside another comes first. Any other key is code.
    parts: Mapping[EditKind, tuple[str, ...]] = field(default_factory=dict, hash=False)

    def is_at(self, path: str) -> bool:
        return path.rpartition("/")[2] == self.name

    def read(self, content: bytes | None) -> dict[str, Any]:
        """Parse a manifest. The result is empty if the file is missing or cannot be parsed."""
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

    def edit_kinds(self, before: bytes | None, after: bytes | None) -> set[EditKind]:
        """Classify an edit by the keys whose values it changes."""
        old, new = self._parse(before), self._parse(after)
        if old is None or new is None:
            return {EditKind.CODE}
        found = set()
        for kind, keys in ((EditKind.COMMENTS, self.versions), *self.parts.items()):
            if any(lookup(old, key) != lookup(new, key) for key in keys):
                found.add(kind)
            for table in (old, new):
                _remove(table, keys)
        # TOML tables have no order, but that of `exports` in a package.json matters.
        ours, theirs = (json.dumps(t, default=str, sort_keys=self.name.endswith(".toml")) for t in (old, new))
        return found | {EditKind.CODE} if ours != theirs else found or {EditKind.COMMENTS}

    def _parse(self, content: bytes | None) -> dict[str, Any] | None:
        try:
            text = (content or b"").decode("utf-8-sig")
            table = json.loads(text or "{}") if self.name.endswith(".json") else tomllib.loads(text)
        except (ValueError, RecursionError):
            return None
        return table if isinstance(table, dict) else None


OUR_TABLE = Manifest("pyproject.toml", harness=("tool.truegreen",))


def read_toml(content: bytes | None) -> dict[str, Any]:
    """Parse a TOML file for look-ups. The result is empty if the file is missing or cannot be parsed."""
    try:
        return tomllib.loads((content or b"").decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return {}


def lookup(table: Any, key: str) -> Any:
    """Return the value at a dotted key, or None if there is none."""
    for part in key.split("."):
        table = table.get(part) if isinstance(table, dict) else None
    return table


def _remove(table: dict[str, Any], keys: tuple[str, ...]) -> None:
    """Remove these keys, and the tables on the way to them that are left empty."""
    for key in keys:
        first, _, rest = key.partition(".")
        if rest and isinstance(table.get(first), dict):
            _remove(table[first], (rest,))
        if not rest or table.get(first) == {}:
            table.pop(first, None)


def _assign(document: Any, values: dict[str, Any]) -> None:
    """Set dotted keys. A value of None removes its key."""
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
