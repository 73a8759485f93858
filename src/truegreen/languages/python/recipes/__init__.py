"""Follows a command through launchers and task runners to the programs that it calls. Nothing is run."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from dotenv import dotenv_values

from truegreen.languages.python.recipes.make import make_calls
from truegreen.languages.python.recipes.nox import nox_calls
from truegreen.languages.python.recipes.scripts import hatch_calls, script_calls
from truegreen.languages.python.recipes.shell import Call, Files, split_options, split_posargs
from truegreen.languages.python.tox import UNKNOWN, tox_environments

# Marks the calls of a plain `tox`. Where its environments run the same tests, one of them stands for all.
ANY_ENVIRONMENT = ("tox -e", "")
MAX_NESTING = 8  # recipes may call each other in circles
# The options of each launcher that take a value.
_UV = (
    r"-[pPCifw]|--(extra|no-extra|(no-|only-)?group|env-file|with(-editable|-requirements)?|package|from|spec"
    r"|python(-platform|-preference)?|directory|project|(default-|extra-)?index(-url|-strategy)?|find-links"
    r"|(upgrade|reinstall|refresh|no-build|no-binary|no-build-isolation)-package|resolution|prerelease"
    r"|fork-strategy|exclude-newer(-package)?|link-mode|config-(settings?(-package)?|file)|keyring-provider"
    r"|cache-dir|color|allow-insecure-host)"
)
_CONDA = r"-[np]|--(name|prefix|cwd)"
_LAUNCHERS = {
    "uv": _UV,
    "uvx": _UV,
    "pipx": _UV,
    "poetry": r"-[CP]|--(directory|project)",
    "pdm": r"-[pk]|--(project|venv|skip)",
    "pipenv": r"--python",
    "rye": r"--pyproject",
    "poe": r"-[Ce]|--(directory|executor)",
    **dict.fromkeys(("conda", "mamba", "micromamba"), _CONDA),
}
_TOX_VALUED = re.compile(r"-[ecfmx]|--(conf|override|workdir|root|installpkg|result-json|colored|hashseed)")
_TOX_COMMANDS = ("r", "run", "p", "run-parallel", "auto", "all", "true", "false")  # and values of flags


def leaves(calls: Iterable[Call], files: Files, depth: int = 0) -> Iterator[Call]:
    """Yield the calls that are no launcher or task runner."""
    for call in map(_with_assignments, calls):
        inner = _inner_calls(call, files) if call.words else []
        if inner is None or depth == MAX_NESTING:
            yield call
        else:
            yield from leaves(inner, files, depth + 1)


def _with_assignments(call: Call) -> Call:
    words = list(call.words)
    env: dict[str, str] = {}
    while words and (words[0] in ("env", "exec", "time") or re.match(r"\w+=", words[0])):
        name, equals, value = words.pop(0).partition("=")
        env |= {name: value} if equals else {}
    return call.then(words, env)


def _inner_calls(call: Call, files: Files) -> Iterable[Call] | None:
    program = call.words[0].rpartition("/")[2]
    readers = {"make": make_calls, "tox": _tox_calls, "nox": nox_calls, "hatch": hatch_calls}
    if program.startswith("python") and call.words[1:2] == ("-m",):
        is_tool = not {*readers, *_LAUNCHERS}.isdisjoint(call.words[2:3])
        return [call.then(call.words[2:])] if is_tool else None
    if program in readers:
        return readers[program](call, files)
    return _launched(program, call, files) if program in _LAUNCHERS else None


def _launched(tool: str, call: Call, files: Files) -> list[Call] | None:
    valued = re.compile(_LAUNCHERS[tool])
    options, words = split_options(call.words[1:], valued)
    words = words[1:] if words[:2] == ["tool", "run"] else words
    runs = tool == "uvx" or words[:1] == ["run"]
    if words[:1] == ["run"]:
        more, words = split_options(words[1:], valued)
        options += more
    call = replace(call.then(words), launcher=(*call.launcher, *((f"{tool} {o}", v) for o, v in options)))
    for option, value in options:
        if option in ("--directory", "--cwd") or (option == "-C" and tool in ("poetry", "poe")):
            call = replace(call, folder=files.path(call.folder, value))
        elif option in ("-m", "--module"):
            call = call.then(["python", "-m", *words])
        elif option == "--env-file":
            text = io.StringIO(files.text(files.path(call.folder, value)))
            values = dotenv_values(stream=text, interpolate=False)
            call = call.then(call.words, {name: value or "" for name, value in values.items()})
    scripted = script_calls(tool, call, files)
    return scripted if scripted is not None else [call] if runs else None


def _tox_calls(call: Call, files: Files) -> Iterator[Call]:
    given, posargs = split_posargs(call.words[1:])
    options, words = split_options(given, _TOX_VALUED, anywhere=True)
    if any(re.fullmatch(r"-[cfmx]|--(conf|override|root)", option) for option, _ in options):
        yield call.unknown
    posargs = [*(word for word in words if word not in _TOX_COMMANDS and not word.isdigit()), *posargs]
    named = ",".join(value for option, value in options if option == "-e") or call.env.get("TOXENV", "")
    call = call if named else replace(call, launcher=(*call.launcher, ANY_ENVIRONMENT))
    here = files.below(call.folder)
    for name in named.split(","):
        environments = tox_environments(here.read, name=name, posargs=posargs, root=here.root)
        if not environments:
            yield call.unknown
        for found in environments:
            folder = files.path(call.folder, found.folder)
            # A folder outside the project only keeps its sources off the import path, where we want them.
            folder = call.folder if folder.startswith("/") or UNKNOWN in folder else folder
            inner = replace(call.read_from(found.file), folder=folder)
            yield from (inner.then(command, found.env) for command in found.commands)
