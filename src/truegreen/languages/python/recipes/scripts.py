"""Reads the named scripts of Hatch, PDM, Pipenv, Poe and Rye."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from truegreen.languages.python.recipes.shell import Call, Files, calls_in, split_options
from truegreen.languages.python.tox import MAX_DEPTH, UNKNOWN
from truegreen.languages.splicing import lookup, read_toml

PYPROJECT = "pyproject.toml"
# Each tool's file, its table of scripts, and the words by which one of its scripts calls another.
TABLES = {
    "pdm": (PYPROJECT, "tool.pdm.scripts", "pdm run"),
    "pipenv": ("Pipfile", "scripts", "pipenv run"),
    "poe": (PYPROJECT, "tool.poe.tasks", "poe"),
    "rye": (PYPROJECT, "tool.rye.scripts", "rye run"),
}
_ARGUMENTS = re.compile(r"\{args(?::([^{}]*))?\}")
_HATCH_TEST_VALUED = re.compile(r"-py|-[ix]|--(python|include|exclude|retries|retry-delay)")
_HATCH_TEST_FLAGS = re.compile(r"-[acpr]|--(all|cover|cover-quiet|parallel|randomize)")


def table(files: Files, file: str, keys: str) -> dict[str, Any]:
    return _as_table(lookup(read_toml(files.read(file)), keys))


def script_calls(tool: str, call: Call, files: Files) -> list[Call] | None:
    """Return what `call.words`, a script's name and its arguments, run. None if there is no such script."""
    if tool not in TABLES or not call.words:
        return None
    (file, keys, again), (name, *arguments) = TABLES[tool], call.words
    scripts = table(files.below(call.folder), file, keys)
    if name not in scripts:
        return None
    script = scripts[name]
    if not isinstance(script, dict):
        script = {"sequence" if tool == "poe" and isinstance(script, list) else "cmd": script}
    env = _as_table(_as_table(scripts.get("_")).get("env")) | _as_table(script.get("env"))
    call = call.then((), {key: str(value) for key, value in env.items()}).read_from(file)
    call = replace(
        call, folder=files.path(call.folder, str(script.get("working_dir", script.get("cwd", ""))))
    )
    steps = next((script[key] for key in ("composite", "chain", "sequence") if key in script), None)
    if isinstance(steps, list):
        lines = [f"{again} {step}" if isinstance(step, str) else UNKNOWN for step in steps]
    else:
        command = script.get("cmd", script.get("shell", UNKNOWN))
        lines = [shlex.join(map(str, command)) if isinstance(command, list) else str(command)]
    placed = any(map(_ARGUMENTS.search, lines))
    lines = [_with_arguments(line if placed else f"{line.strip()} {{args}}", arguments) for line in lines]
    before, after = ([f"{again} {hook}"] * (hook in scripts) for hook in (f"pre_{name}", f"post_{name}"))
    return [found for line in (*before, *lines, *after) for found in calls_in(line, call, files)]


def hatch_environments(files: Files) -> tuple[str, dict[str, Any]]:
    own = table(files, "hatch.toml", "envs")
    return ("hatch.toml", own) if own else (PYPROJECT, table(files, PYPROJECT, "tool.hatch.envs"))


def hatch_calls(call: Call, files: Files) -> Iterator[Call]:
    options, words = split_options(call.words[1:], re.compile(r"-e|--env"))
    name = next((value for option, value in options if option in ("-e", "--env")), "default")
    rest = [word for word in words[1:] if not re.match(r"\+\w+=", word)]
    here = files.below(call.folder)
    file, environments = hatch_environments(here)
    if words[:1] == ["test"]:
        name, settings = "hatch-test", _as_table(environments.get("hatch-test"))
        given = _without_hatch_options(rest) or settings.get("default-args", ["tests"])
        rest = ["run", *settings.get("extra-args", ()), *given]
    elif words[:1] != ["run"] or not rest:
        yield call.unknown
        return
    elif ":" in rest[0]:
        name, rest[0] = rest[0].split(":", 1)
    scripts, variables = (_inherited(environments, name, key) for key in ("scripts", "env-vars"))
    scripts = {"run": "pytest {args}"} | scripts if name == "hatch-test" else scripts
    env = {key: _hatch_text(str(value), here.root) for key, value in variables.items()}
    call = call.then((), env).read_from(file)

    def expand(inner: Call, depth: int) -> Iterator[Call]:
        script = scripts.get(inner.words[0]) if depth < MAX_DEPTH else None
        if script is None:
            yield inner
        for line in [script] if isinstance(script, str) else script or ():
            text = _hatch_text(str(line).removeprefix("- "), here.root)
            for found in calls_in(_with_arguments(text, inner.words[1:]), inner, files):
                yield from [found] if found.words[0] == inner.words[0] else expand(found, depth + 1)

    yield from expand(call.then(rest), 0)


def _without_hatch_options(words: list[str]) -> list[str]:
    while words and (words[0] == "--" or _HATCH_TEST_FLAGS.fullmatch(words[0])):
        words = words[1:]
    if words and _HATCH_TEST_VALUED.fullmatch(words[0].partition("=")[0]):
        return _without_hatch_options(words[1 if "=" in words[0] else 2 :])
    return words


def _inherited(environments: dict[str, Any], name: str, key: str) -> dict[str, Any]:
    """Merge a table of a Hatch environment with that of its templates."""
    merged: dict[str, Any] = {}
    for _ in range(MAX_DEPTH):
        own = _as_table(environments.get(name, environments.get(name.partition(".")[0])))
        merged = _as_table(own.get(key)) | merged
        detached = name == "hatch-test" or own.get("detached")
        name = str(own.get("template", name if detached else "default"))
    return merged


def _hatch_text(text: str, root: str) -> str:
    text = re.sub(r"\{root(:real)?\}", lambda _: root, text).replace("{/}", "/").replace("{;}", ":")
    text = re.sub(r"\{env:\w+:([^{}]*)\}", r"\1", text)
    return re.sub(r"(?<!\$)\{(?!args\b)[^{}]*\}", UNKNOWN, text)


def _with_arguments(line: str, arguments: Sequence[str]) -> str:
    return _ARGUMENTS.sub(lambda match: shlex.join(arguments) or match[1] or "", line)


def _as_table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
