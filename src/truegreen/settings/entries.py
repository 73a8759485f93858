"""Validates one setting from one source, and remembers where it came from."""

from __future__ import annotations

import difflib
import json
import os
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import ValidationError

from truegreen.errors import UsageError
from truegreen.settings.schema import ProjectSettings, RoleName, RoleSettings, Settings
from truegreen.text import clip

KEYS = tuple(name for name, field in Settings.model_fields.items() if not field.exclude)
_INNER_KEYS = {
    "roles": (*get_args(RoleName), *RoleSettings.model_fields),
    "projects": tuple(ProjectSettings.model_fields),
}


@dataclass(frozen=True)
class Entry:
    key: str
    value: Any
    place: str  # such as "truegreen.toml, line 3" or "--max-cost"
    shipped: bool = False  # a repository's author may have written it


def make_entry(key: str, value: object, place: str, folder: Path, *, shipped: bool = False) -> Entry:
    """Validate a value and make its entry. Relative paths start at `folder`."""
    if key not in KEYS:
        raise UsageError(f"{place}: there is no setting `{key}`.", _suggestion(key, KEYS))
    value = os.fspath(value) if isinstance(value, Path) else value
    if isinstance(value, str) and not value.strip() and Settings.model_fields[key].default is None:
        value = None
    if _holds_nul(value):
        raise UsageError(f"{place}: `{key}` holds a NUL character.", "Type the value again.")
    if isinstance(value, bool) and not isinstance(Settings.model_fields[key].default, bool):
        raise UsageError(f"{place}: `{key}` cannot be true or false.", _description(key))
    try:
        checked = Settings.model_validate({key: _collection(key, value)})
    except ValidationError as error:
        raise _invalid(key, place, error) from None
    return Entry(key, _anchored(key, checked.model_dump(exclude_unset=True)[key], folder), place, shipped)


def closest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(name.lower(), list(known), 1, cutoff)), None)


def _holds_nul(value: object) -> bool:
    """Whether the value contains NUL, which no command or path can hold."""
    if isinstance(value, dict | list):
        return any(map(_holds_nul, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and "\0" in value


def _suggestion(name: str, known: Iterable[str]) -> str:
    match = closest(name, known)
    return f"Did you mean `{match}`?" if match else f"Choose from: {', '.join(known)}."


def _description(key: str) -> str:
    return f"`{key}`: {Settings.model_fields[key].description}"


def _invalid(key: str, place: str, error: ValidationError) -> UsageError:
    detail = error.errors()[0]
    path = [str(part) for part in detail["loc"] if part != "[key]"]
    name = ".".join(path)
    if detail["type"] == "extra_forbidden" or (key in _INNER_KEYS and "[key]" in detail["loc"]):
        return UsageError(f"{place}: there is no setting `{name}`.", _suggestion(path[-1], _INNER_KEYS[key]))
    if detail["type"] == "missing":
        return UsageError(f"{place}: `{name}` is missing.", _description(key))
    cause = detail["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return UsageError(
        f"{place}: `{name}` cannot be {clip(repr(detail['input']), 200)}: {cause}.", _description(key)
    )


def _collection(key: str, value: object) -> object:
    """Parse a list or table given as text, as a variable must give it: `a,b`, JSON or inline TOML."""
    shape = get_origin(Settings.model_fields[key].annotation)
    if shape not in (list, dict) or not isinstance(value, str):
        return value
    if shape is list and not value.lstrip().startswith("["):
        return [item.strip() for item in value.split(",") if item.strip()]
    try:
        return json.loads(value)
    except ValueError:
        try:
            return tomllib.loads(f"value = {value}")["value"]
        except ValueError:
            return value


def _anchored(key: str, value: Any, folder: Path) -> Any:
    """Make paths absolute. Links are not followed, because a virtual environment's interpreter is one."""

    def absolute(path: str | Path) -> str:
        return os.path.abspath(folder / os.path.expanduser(path))

    if value is None:
        return None
    if key in ("home", "ssh_config", "ca_file"):
        return Path(absolute(value))
    if key == "mounts":
        return [Path(absolute(path)) for path in value]
    if key == "python" and "/" in value:
        return absolute(value)
    if key == "image" and (value.startswith((".", "~")) or os.path.isfile(folder / value)):
        return absolute(value)
    if key == "projects":
        return [{name: _anchored(name, item, folder) for name, item in project.items()} for project in value]
    return value
