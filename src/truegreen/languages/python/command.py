"""Reads a test command as the one call of pytest, unittest or Django's runner that it comes down to."""

from __future__ import annotations

import argparse
import posixpath
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from truegreen.languages.python.pytest_options import deciding_arguments, paths_in, united
from truegreen.languages.python.recipes import ANY_ENVIRONMENT, leaves
from truegreen.languages.python.recipes.shell import Call, Files, calls_in, split_options
from truegreen.languages.python.tox import UNKNOWN, split_words

DJANGO_FILES = "test*.py"
_PYTHON = re.compile(r"(.*/)?(python|pypy)[\d.]*")
_PYTEST = re.compile(r"(.*/)?py\.?test(-3)?")
_COVERAGE_VALUED = re.compile(r"--(source(-pkgs)?|include|omit|rcfile|data-file|context|concurrency|debug)")
_STARTS_DJANGO = re.compile(r"\b(get_runner|DiscoverRunner|execute_from_command_line|call_command)\b")
# Steps of a recipe that install, tidy, lint or report. None of them runs tests or makes what tests need.
_BESIDE_TESTS = re.compile(
    r"(python[\d.]* -m )?(echo|printf|true|set|rm|touch|mkdir|find|source|\.|pip3?|venv|virtualenv|codecov"
    r"|coveralls|diff-cover|ruff|flake8|black|isort|mypy|pyright|pylint|pre-commit|coverage (?!run)\w+"
    r"|(uv|poetry|pdm|pipenv) (sync|install|lock|pip|venv)|\S+ (--version|-VV?))( .*)?"
    r"|.*(manage\.py|django|django-admin) (check|makemigrations .*--(check|dry-run))\b.*"
)
# Variables for the tools that we stand in for, and those that the sandbox sets.
_NOT_FOR_TESTS = re.compile(r"(COVERAGE|COV_CORE|PIP|UV|TOX|VIRTUALENV)_\w+|PATH|HOME|VIRTUAL_ENV|MAKE")


@dataclass(frozen=True)
class Invocation:
    arguments: tuple[str, ...] = ()  # pytest's
    env: Mapping[str, str] = field(default_factory=dict)
    python: str | None = None  # where the command names an interpreter of its own
    runner: Literal["pytest", "unittest", "django", "other"] | None = None  # None: no command is known
    folder: str = ""  # where it runs, from the project's folder
    program: tuple[str, ...] = ()  # what follows `python` to start Django's runner
    recipe: str | None = None  # the file that it was read from
    # What a launcher was asked to provide. "*" stands for all groups or extras.
    groups: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    conda: str | None = None  # an environment's name


OTHER = Invocation(runner="other")


def resolve(command: str, files: Files) -> Invocation:
    """Return `OTHER` unless the command makes one test call, and nothing else that bears on tests."""
    calls = [call for call in leaves(calls_in(command, Call(()), files), files) if not _is_beside_tests(call)]
    found = [read_call(call, files) for call in calls]
    read = list(filter(None, found))
    if not read or len(read) < len(found):
        return OTHER
    first, exists = read[0], files.below(read[0].folder).exists
    if all(ANY_ENVIRONMENT in call.launcher for call in calls):
        read = [replace(call, env=first.env) for call in read]
    if all(other == first for other in read):
        return first
    # Calls of one recipe that name other paths, and are alike in all else, can be made as one.
    paths = [paths_in(call.arguments, exists) for call in read]
    rests = [
        replace(
            call,
            arguments=tuple(word for word in call.arguments if word not in own and "--doctest" not in word),
        )
        for call, own in zip(read, paths, strict=True)
    ]
    if first.recipe and first.runner == "pytest" and all(paths) and all(rest == rests[0] for rest in rests):
        return replace(first, arguments=united([call.arguments for call in read], exists))
    return OTHER


def without_launcher(command: str, files: Files) -> str:
    """Drop `uv run` and its like, which are not in the sandbox: the environment is active there."""
    match list(leaves(calls_in(command, Call(()), files), files)):
        case [call] if re.match(r"(uv|poetry|pdm|pipenv|rye|conda) ", command) and not call.recipe:
            line = shlex.join(["env", *map("=".join, call.env.items()), *call.words][not call.env :])
            if UNKNOWN not in line and not call.folder and not re.search(r"[*?{~]", command):
                return line
    return command


def read_call(call: Call, files: Files, is_wanted: Callable[[str], bool] = bool) -> Invocation | None:
    """Return None unless it calls a runner that we drive. `is_wanted` picks among unknown pytest options."""
    if call.folder and (call.folder.startswith(("..", "/")) or not files.exists(call.folder)):
        return None
    here = files.below(call.folder)
    python, words, env = _python_call(call.words)
    found = _runner_call(words, here)
    if found is None:
        return None
    env, arguments = {**call.env, **env}, list(found.arguments)
    if call.recipe:
        env = {name: value for name, value in env.items() if not _NOT_FOR_TESTS.fullmatch(name)}
        env = {name: value for name, value in env.items() if UNKNOWN not in value}
        if found.runner == "pytest":
            arguments = [*split_words(env.pop("PYTEST_ADDOPTS", "")), *arguments]
            arguments = [_relative(word, files, call.folder) for word in arguments]
            arguments = deciding_arguments(arguments, here.exists, is_wanted)
    program = tuple(_relative(word, files, call.folder) for word in found.program)
    program = _without_foreign_runner(program, here) if call.recipe else program
    if UNKNOWN in "".join([*arguments, *program, *env.values(), python or ""]):
        return None
    if "PYTHONPATH" in env:
        entries = filter(None, env["PYTHONPATH"].split(":"))
        env["PYTHONPATH"] = ":".join(posixpath.normpath(posixpath.join(here.root, path)) for path in entries)
    if python and "/" in python:
        python = files.path(call.folder, python)
    found = replace(found, arguments=tuple(arguments), env=env, python=python, program=program)
    return _with_launcher(replace(found, folder=call.folder, recipe=call.recipe), call.launcher)


def _is_beside_tests(call: Call) -> bool:
    line = " ".join([posixpath.basename(call.words[0]), *call.words[1:]])
    return bool((call.recipe or line.startswith("coverage ")) and _BESIDE_TESTS.fullmatch(line))


def _python_call(words: Sequence[str]) -> tuple[str | None, list[str], dict[str, str]]:
    """Return the interpreter, what follows it and its options, and the variables that stand for those."""
    program, *rest = words
    folder, name = posixpath.split(program)
    python = f"{folder}/python" if folder else None
    env: dict[str, str] = {}
    if _PYTHON.fullmatch(program):
        python = None if program in ("python", "python3") else program
        while rest and (flag := re.fullmatch(r"-[bBuIsEt]*(?:([WX])(.*)|(m))?", rest[0])):
            rest[:1] = ["-m"] if flag[3] else []
            if flag[3]:
                break
            value = flag[2] or (rest.pop(0) if flag[1] and rest else "")
            if flag[1] == "W":
                env["PYTHONWARNINGS"] = ",".join([*env.get("PYTHONWARNINGS", "").split(), value])
            elif value in ("dev", "utf8"):
                env["PYTHONDEVMODE" if value == "dev" else "PYTHONUTF8"] = "1"
        if rest and posixpath.basename(rest[0]) in ("coverage", "django-admin", "pytest"):
            rest = _python_call(rest)[1]
    elif _PYTEST.fullmatch(program):
        rest = ["-m", "pytest", *rest]
    elif name in ("coverage", "django-admin", "django-admin.py"):
        rest = ["-m", name.partition("-")[0], *rest]
    else:
        python, rest = None, list(words)
    if rest[:3] == ["-m", "coverage", "run"]:
        options, rest = split_options(rest[3:], _COVERAGE_VALUED)
        if any(re.fullmatch(r"-[ap]*m|--module", option) for option, _ in options):
            rest = ["-m", *rest]
        elif rest and not rest[0].endswith(".py") and not _PYTHON.fullmatch(rest[0]):
            rest = _python_call(rest)[1]
    return python, rest, env


def _runner_call(words: list[str], files: Files) -> Invocation | None:
    match words:
        case ["-m", "pytest" | "py.test", *arguments]:
            return Invocation(tuple(arguments), runner="pytest")
        case ["-m", "unittest", *names]:
            converted = _from_unittest(names, files.exists)
            return None if converted is None else Invocation(converted, runner="unittest")
        case ["-m", "django", "test", *_]:
            return django_invocation(words)
        case ["-m", module, *rest] if _starts_django(module.replace(".", "/") + ".py", rest, files):
            return django_invocation(words)
        case [script, *rest] if _starts_django(files.path("", script), rest, files):
            return django_invocation(words)
    return None


def django_invocation(program: Sequence[str]) -> Invocation:
    """Set pytest to collect and run what Django's runner would, whatever the project tells pytest."""
    options, _ = split_options(program, re.compile(r"-p|--pattern"), anywhere=True)
    patterns = [DJANGO_FILES, *(value for option, value in options if option in ("-p", "--pattern"))]
    cleared = (
        "addopts",
        "testpaths",
        "required_plugins",
        "filterwarnings",
        "python_classes",
        "python_functions",
    )
    settings = [*(f"{name}=" for name in cleared), f"python_files={patterns[-1]}"]
    arguments = (
        "-p",
        "no:django",
        "--noconftest",
        *(word for setting in settings for word in ("-o", setting)),
    )
    return Invocation(arguments, runner="django", program=tuple(program))


def _without_foreign_runner(program: tuple[str, ...], files: Files) -> tuple[str, ...]:
    """Drop a `--testrunner` from another package: those write reports, and only the recipe installs them."""
    for index, word in enumerate(program):
        if word.partition("=")[0] == "--testrunner":
            end = index + (1 if "=" in word else 2)
            top = program[:end][-1].rpartition("=")[2].partition(".")[0]
            folders = ("", "src", posixpath.dirname(program[0]))
            if not any(
                files.exists(posixpath.join(f, top + suffix)) for f in folders for suffix in ("", ".py")
            ):
                return program[:index] + program[end:]
    return program


def _starts_django(script: str, arguments: Sequence[str], files: Files) -> bool:
    if posixpath.basename(script) == "manage.py":
        return files.exists(script) and list(arguments[:1]) == ["test"]
    text = files.text(script) if script.endswith(".py") else ""
    return "django" in text and "pytest" not in text and bool(_STARTS_DJANGO.search(text))


def _with_launcher(found: Invocation, options: Sequence[tuple[str, str]]) -> Invocation:
    def values(pattern: str) -> tuple[str, ...]:
        return tuple(value or "*" for option, value in options if re.fullmatch(pattern, option))

    prefixes, names = values(r"\w*(conda|mamba) (-p|--prefix)"), values(r"\w*(conda|mamba) (-n|--name)")
    return replace(
        found,
        python=found.python or next(iter(prefixes), None),
        groups=values(r"uv --((only-)?group|all-groups)"),
        extras=values(r"uv --(extra|all-extras)"),
        packages=values(r"uv (-w|--with)"),
        conda=next(iter(names), None),
    )


def _relative(word: str, files: Files, folder: str) -> str:
    """Make a project path relative, so it leads into the copy even where that is mounted elsewhere."""
    if f"{word}/".startswith(f"{files.root}/") and files.root.startswith("/"):
        return posixpath.relpath(word, posixpath.join(files.root, folder))
    return word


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
        ("-c", "--catch"),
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
