"""Reads settings and keys from the environment and from `.env` files."""

from __future__ import annotations

import io
import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from truegreen.errors import UsageError
from truegreen.settings.entries import KEYS, Entry, closest, make_entry
from truegreen.settings.files import ReadFile, paths_down_to, project_text, working_tree

PREFIX = "TRUEGREEN_"
_MEANT_FOR_US = re.compile(rf"{PREFIX}|_API_KEY\b")
# Scripts have TRUEGREEN_ variables of their own, so only a near miss counts as a misspelling.
_MISSPELT = 0.8


class Owner(Enum):
    USER = auto()
    REPOSITORY = auto()  # git tracks the file
    UNKNOWN = auto()  # no git manages the folder: the file may have come in an archive


@dataclass(frozen=True)
class Variable:
    name: str
    value: str
    place: str
    folder: Path
    owner: Owner = Owner.USER


def read_variables(root: Path, folder: str, read: ReadFile) -> list[Variable]:
    """Read the variables of each `.env`, then the environment's. Later ones override earlier ones."""
    variables = [variable for name in paths_down_to(folder, ".env") for variable in _dotenv(root, name, read)]
    return variables + [Variable(name, value, name, Path.cwd()) for name, value in os.environ.items()]


def variable_entries(variables: Iterable[Variable]) -> list[Entry]:
    entries = []
    for variable in variables:
        if not variable.name.startswith(PREFIX) or not (value := variable.value.strip()):
            continue
        key = variable.name.removeprefix(PREFIX).lower()
        if key in KEYS:
            shipped = variable.owner is Owner.REPOSITORY
            entries.append(make_entry(key, value, variable.place, variable.folder, shipped=shipped))
        elif match := closest(key, KEYS, _MISSPELT):
            raise UsageError(
                f"{variable.place}: there is no setting `{key}`.", f"Did you mean {PREFIX}{match.upper()}?"
            )
    return entries


def _dotenv(root: Path, name: str, read: ReadFile) -> list[Variable]:
    path = root / name
    owner = _owner(root, path) if path.is_file() else Owner.REPOSITORY
    data = (read if owner is Owner.REPOSITORY else working_tree(root))(name)
    # A tracked file belongs to the application, and may be encrypted.
    if not data or (owner is Owner.REPOSITORY and not _MEANT_FOR_US.search(_ascii(data))):
        return []
    variables: list[Variable] = []
    for binding in parse_stream(io.StringIO(project_text(data, name))):
        text, line = binding.original
        blank_lines = text[: len(text) - len(text.lstrip())].count("\n")
        place = f"{name}, line {line + blank_lines}"
        if binding.key and binding.value is not None:
            value = binding.value if owner is not Owner.USER else _expanded(binding.value, variables)
            variables.append(Variable(binding.key, value, place, path.parent, owner))
        elif (binding.error or binding.key) and _MEANT_FOR_US.search(text):
            raise UsageError(f"{place}: this is not NAME=value.", "Check the equals sign and the quotes.")
    return variables


def _ascii(data: bytes) -> str:
    return data.replace(b"\0", b"").decode("ascii", "ignore")


def _expanded(value: str, earlier: list[Variable]) -> str:
    known = {variable.name: variable.value for variable in earlier} | dict(os.environ)
    return "".join(part.resolve(known) for part in parse_variables(value))


def _owner(root: Path, path: Path) -> Owner:
    if not (root / ".git").exists():
        return Owner.UNKNOWN
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--", f":(icase){path.name}"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        listed = subprocess.run(
            command, cwd=path.parent, env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError:
        return Owner.UNKNOWN
    if listed.returncode != 0:
        return Owner.UNKNOWN
    return Owner.REPOSITORY if listed.stdout else Owner.USER
