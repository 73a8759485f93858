"""Our own table in `pyproject.toml` is harness, whatever language the project is in."""

from __future__ import annotations

import tomllib
from typing import Any


def splice_settings(source: bytes | None, harness: bytes | None) -> bytes | None:
    """One version of `pyproject.toml` with another's `[tool.truegreen]`."""
    try:
        wanted = _table(harness)
        if _table(source) == wanted:
            return source
    except (ValueError, AttributeError):  # it cannot be parsed, so no part of it can be told from the rest
        return harness
    import tomlkit

    document = tomlkit.parse((source or b"").decode("utf-8-sig"))
    tools = document.setdefault("tool", tomlkit.table(is_super_table=True))
    tools.pop("truegreen", None)
    if wanted is not None:
        tools["truegreen"] = wanted
    return tomlkit.dumps(document).encode()


def _table(content: bytes | None) -> Any:
    return tomllib.loads((content or b"").decode("utf-8-sig")).get("tool", {}).get("truegreen")
