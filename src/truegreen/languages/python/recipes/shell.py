"""Splits shell text into the programs that it calls, each with its variables and folder."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from truegreen.languages.paths import join
from truegreen.languages.python.tox import UNKNOWN, Read, split_words

_PIECE = re.compile(
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|&&|\$\([^)]*\)|`[^`]*`|\$\{[^}]*\}|\$\w+|.""", re.DOTALL
)
_EXPANSION = re.compile(r"\$\{(\w+)(?::?-([^}]*))?\}|\$(\w+)|\$\([^)]*\)|`[^`]*`|\$\{[^}]*\}")


@dataclass(frozen=True)
class Files:
    """One version of a project. Paths start at its folder."""

    exists: Callable[[str], bool]
    read: Read
    root: str  # the folder's absolute path

    def text(self, path: str) -> str:
        return (self.read(path) or b"").decode("utf-8-sig", "replace")

    def path(self, folder: str, path: str) -> str:
        """Return where a path leads from a folder of the project."""
        if f"{path}/".startswith(f"{self.root}/"):
            return join("", path[len(self.root) :].lstrip("/"))
        return join(folder, path)

    def below(self, folder: str) -> Files:
        return Files(
            lambda path: self.exists(join(folder, path)),
            lambda path: self.read(join(folder, path)),
            join(self.root, folder),
        )


@dataclass(frozen=True)
class Call:
    words: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    folder: str = ""
    recipe: str | None = None  # the file that it was read from
    launcher: tuple[tuple[str, str], ...] = ()  # the options of `uv run` and its like

    def then(self, words: Sequence[str], env: Mapping[str, str] | None = None) -> Call:
        """Return a call that this one makes."""
        return replace(self, words=tuple(words), env={**self.env, **(env or {})})

    def read_from(self, name: str) -> Call:
        return replace(self, recipe=join(self.folder, name))

    @property
    def unknown(self) -> Call:
        return self.then([UNKNOWN])


def calls_in(script: str, caller: Call, files: Files) -> Iterator[Call]:
    """Follow `cd` and `export`. A command with a pipe, a redirection or a subshell is unknown."""
    for pieces in _commands(script.replace("\\\n", " ")):
        variables = {"PWD": join(files.root, caller.folder), **caller.env}
        words = split_words("".join(_expanded(piece, variables) for piece in pieces))
        if not set(pieces).isdisjoint("|&<>()"):
            yield caller.unknown
        elif words[:1] == ["cd"] and len(words) == 2:
            caller = replace(caller, folder=files.path(caller.folder, words[1]))
        elif words[:1] == ["export"]:
            caller = caller.then((), dict(word.split("=", 1) for word in words if "=" in word))
        elif words:
            yield caller.then(words)


def split_options(
    words: Sequence[str], valued: re.Pattern[str], anywhere: bool = False
) -> tuple[list[tuple[str, str]], list[str]]:
    """Split leading options, or all, from the other words. `valued` matches those that take a value."""
    options, others, rest = [], [], list(words)
    while rest and (anywhere or rest[0].startswith("-")) and (word := rest.pop(0)) != "--":
        name, equals, value = word.partition("=")
        if not word.startswith("-"):
            others.append(word)
        elif valued.fullmatch(word[:2]) and len(word) > 2:
            options.append((word[:2], word[2:].removeprefix("=")))
        else:
            options.append((name, rest.pop(0) if valued.fullmatch(name) and rest and not equals else value))
    return options, [*others, *rest]


def split_posargs(words: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Split at `--`."""
    end = words.index("--") if "--" in words else len(words)
    return words[:end], words[end + 1 :]


def _commands(script: str) -> Iterator[list[str]]:
    pieces: list[str] = []
    for piece in (*_PIECE.findall(re.sub(r"(?m)^\s*#.*", "", script)), ";"):
        if piece in ("&&", ";", "\n"):
            yield pieces
            pieces = []
        else:
            pieces.append(piece)


def _expanded(piece: str, variables: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        name = "PWD" if match[0] in ("$(pwd)", "`pwd`") else match[1] or match[3]
        unset = match[2] if match[2] is not None else "" if name == "PYTHONPATH" else UNKNOWN
        text = variables.get(name, unset)
        return shlex.quote(text) if name == "PWD" and not piece.startswith('"') else text

    return piece if piece.startswith(("'", "\\")) else _EXPANSION.sub(value, piece)
