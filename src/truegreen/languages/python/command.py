"""Reads a test command that is one plain call of pytest or unittest."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

_SHELL = re.compile(r"[|&;<>`$\n]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"$`]*\"")
_LAUNCHERS = ("uv", "poetry", "pdm", "pipenv", "hatch", "rye")  # each runs a command in the environment
_PYTHON = re.compile(r"(.*/)?(python|pypy)[\d.]*")
_PYTEST = re.compile(r"(.*/)?py\.?test(-3)?")


@dataclass(frozen=True)
class Invocation:
    arguments: tuple[str, ...] = ()  # pytest's
    env: Mapping[str, str] = field(default_factory=dict)
    python: str | None = None  # where the command names an interpreter of its own
    runner: Literal["pytest", "unittest", "other"] | None = None  # None: no command was given


OTHER = Invocation(runner="other")


def parse_command(command: str | None, exists: Callable[[str], bool]) -> Invocation:
    """`exists` tells whether the project has a file or folder."""
    if command is None:
        return Invocation()
    try:
        words = shlex.split(command)
    except ValueError:
        return OTHER
    if _SHELL.search(_QUOTED.sub("", command)):
        return OTHER
    env: dict[str, str] = {}
    while words and (words[0] == "env" or re.match(r"\w+=", words[0])):
        name, equals, value = words.pop(0).partition("=")
        env |= {name: value} if equals else {}
    if words[1:2] == ["run"] and words[0] in _LAUNCHERS:
        words = words[2:]
        while words and words[0] in (
            "--frozen",
            "--locked",
            "--no-sync",
            "--all-extras",
            "--dev",
            "-q",
            "--",
        ):
            words.pop(0)
    return (_invocation(words, env, exists) if words else None) or OTHER


def _invocation(words: list[str], env: dict[str, str], exists: Callable[[str], bool]) -> Invocation | None:
    if match := _PYTEST.fullmatch(words[0]):
        return Invocation(tuple(words[1:]), env, match[1] and f"{match[1]}python", "pytest")
    python = None
    if _PYTHON.fullmatch(words[0]):
        python, words = (None if words[0] in ("python", "python3") else words[0]), words[1:]
        words = [word for index, word in enumerate(words) if index > 1 or word not in ("-u", "-B")]
        words = words[1:] if words[:2] == ["-m", "coverage"] else ["", "", *words]
    if words[:2] not in (["coverage", "run"], ["", ""]):
        return None
    if words[2:4] == ["-m", "pytest"]:
        return Invocation(tuple(words[4:]), env, python, "pytest")
    arguments = _from_unittest(words[4:], exists) if words[2:4] == ["-m", "unittest"] else None
    return None if arguments is None else Invocation(arguments, env, python, "unittest")


def _from_unittest(words: Sequence[str], exists: Callable[[str], bool]) -> tuple[str, ...] | None:
    """The arguments with which pytest runs the same tests."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("-s", "--start-directory", dest="start")
    parser.add_argument("-p", "--pattern")
    parser.add_argument("-t", "--top-level-directory", dest="top")
    parser.add_argument("-k", dest="keywords", action="append", default=[])
    for flags in (
        ("-v", "--verbose"),
        ("-q", "--quiet"),
        ("-b", "--buffer"),
        ("-f", "--failfast"),
        ("--locals",),
    ):
        parser.add_argument(*flags, action="store_true")
    try:
        options, names = parser.parse_known_args(words)
    except argparse.ArgumentError:
        return None
    if any(name.startswith("-") for name in names) or any("*" in keyword for keyword in options.keywords):
        return None
    arguments = ["-k", " or ".join(options.keywords)] if options.keywords else []
    if names and names[0] != "discover":
        targets = [_target(name, exists) for name in names]
        return None if None in targets else (*arguments, *filter(None, targets))
    start, pattern, top = [*names[1:4], None, None, None][:3]
    start, top = options.start or start or ".", options.top or top
    arguments += ["-o", f"pythonpath={shlex.quote(top or start)}"]
    return (*arguments, "-o", f"python_files={options.pattern or pattern or 'test*.py'}", start)


def _target(name: str, exists: Callable[[str], bool]) -> str | None:
    """`tests.test_a.Case` as `tests/test_a.py::Case`."""
    if exists(name):
        return name
    parts = name.split(".")
    for count in range(len(parts), 0, -1):
        if exists(path := "/".join(parts[:count]) + ".py"):
            return "::".join([path, *parts[count:]])
    return folder if exists(folder := "/".join(parts)) else None
