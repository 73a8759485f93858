"""Reads settings from TOML files: the user's, `truegreen.toml` and `[tool.truegreen]`."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import platformdirs

from truegreen.errors import UsageError
from truegreen.settings.entries import Entry, make_entry
from truegreen.text import MAX_USER_FILE_BYTES, decode_user_file, read_user_file

PROJECT_FILE = "truegreen.toml"

# Spaces and quotes that come with text copied from a web page or a word processor.
_LOOKALIKE = re.compile("[\xa0\u2000-\u200b\u202f\u2018\u2019\u201c\u201d\ufeff]")

ReadFile = Callable[[str], bytes | None]


def user_file() -> Path:
    return platformdirs.user_config_path("truegreen") / "config.toml"


def user_entries() -> list[Entry]:
    path = user_file()
    return _entries(read_user_file(path), str(path), path.parent, shipped=False) if path.is_file() else []


def project_entries(root: Path, folder: str, read: ReadFile) -> list[Entry]:
    entries = []
    for name in paths_down_to(folder, "pyproject.toml", PROJECT_FILE):
        data = read(name)
        # Another tool's mistake in a shared file is not ours to report.
        if data and (name.endswith(PROJECT_FILE) or b"truegreen" in data.replace(b"\0", b"")):
            entries += _entries(project_text(data, name), name, (root / name).parent, shipped=True)
    return entries


def paths_down_to(folder: str, *names: str) -> list[str]:
    """List these names in each folder from the root down to this one. Later files override earlier ones."""
    here = PurePosixPath(folder)
    return [str(parent / name) for parent in (*reversed(here.parents), here) for name in names]


def working_tree(root: Path) -> ReadFile:
    def read(name: str) -> bytes | None:
        if not (root / name).is_file():
            return None
        try:
            with (root / name).open("rb") as file:
                return file.read(MAX_USER_FILE_BYTES + 1)
        except OSError as error:
            raise UsageError(f"Cannot read {name}: {error.strerror}.", "Check its permissions.") from None

    return read


def project_text(data: bytes, name: str) -> str:
    if len(data) > MAX_USER_FILE_BYTES:
        raise UsageError(f"{name} is larger than {MAX_USER_FILE_BYTES:,} bytes.", "Shorten the file.")
    return decode_user_file(data, name)


def _entries(text: str, name: str, folder: Path, *, shipped: bool) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for spelled, value in _our_table(_parse(text, name), name).items():
        key = spelled.replace("-", "_")
        place = f"{name}, line {_line_of(spelled, text)}"
        if key in entries:
            raise UsageError(f"{place}: `{key}` is set twice.", "Remove one of the two.")
        entries[key] = make_entry(key, value, place, folder, shipped=shipped)
    return list(entries.values())


def _parse(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, position = str(error).partition(" (at ")
        match = re.match(r"line (\d+)", position)
        line = int(match[1]) if match else text.rstrip().count("\n") + 1
        fix = 'Set each key once, and put text in straight quotes, as in max_time = "1h30m".'
        if lookalike := _LOOKALIKE.search(text.split("\n")[line - 1]):
            fix = f"The line holds a {unicodedata.name(lookalike[0]).lower()}: type it again in plain ASCII."
        raise UsageError(f"{name}, line {line}: this is not valid TOML: {cause}.", fix) from None
    except RecursionError:
        raise UsageError(f"{name} is nested too deeply.", "Check that it is a settings file.") from None


def _our_table(document: dict[str, Any], name: str) -> dict[str, Any]:
    """Find our settings in a file. A table copied from pyproject.toml with its header works in ours too."""
    tools = document.get("tool")
    if not isinstance(tools, dict) or "truegreen" not in tools:
        return {} if name.endswith("pyproject.toml") else document
    table = document.pop("tool")["truegreen"]
    if not isinstance(table, dict):
        raise UsageError(f"{name}: `tool.truegreen` is not a table.", "Start it with [tool.truegreen].")
    return table if name.endswith("pyproject.toml") else document | table


def _line_of(key: str, text: str) -> int:
    """Find a key's line by searching from our table's header on, because tomllib keeps no positions."""
    header = re.search(r"^[ \t]*\[+[ \t]*tool\.truegreen\b", text, re.MULTILINE)
    start = header.start() if header else 0
    pattern = rf"""^[ \t\[]*(?:(?:tool\.)?truegreen\.)?["']?{re.escape(key)}["']?[ \t]*[=.\]]"""
    match = re.compile(pattern, re.MULTILINE).search(text, start)
    return text.count("\n", 0, match.start() if match else start) + 1
