"""Works out which runners a package's test script starts, and what it builds first."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from truegreen.languages.external.shell import SimpleCommand, simple_command
from truegreen.languages.splicing import lookup

_STEPS = re.compile(r"""(?:'[^']*'|"[^"]*"|(?<!&)&(?!&)|[^&])+""")
_SCRIPT_CALL = re.compile(
    r"(?:npm|pnpm|yarn|node --run)(?: -s| --silent)*(?: run(?:-script)?)?(?: -s| --silent)* (\S+)(.*)"
)
_DELEGATES = re.compile(
    r"\b(turbo|lerna|nx)\b|\bnpm\b.* (--workspaces?|-ws?)\b"
    r"|\bpnpm\b.* (-r|--recursive|--filter|-F)\b|\byarn workspaces?\b"
)
_BUILDS = re.compile(
    r"\b(tsc(?!.*--noEmit)|babel|swc|tsup|tshy|unbuild|rollup|esbuild|webpack|build|generate|codegen)\b"
)
# These say nothing of behaviour. Any other step may hold tests, so its script is run whole.
_LINTS = re.compile(
    r"(eslint|oxlint|jshint|tslint|stylelint|standard|semistandard|ts-standard|xo|prettier|biome|dprint|tsc"
    r"|vue-tsc|tsd|tstyche|attw|publint|knip|size-limit|markdownlint(-cli2)?|npm audit"
    r"|(c8|nyc) (report|check-coverage))(?!\S)"
)
_HOUSEKEEPING = re.compile(r"(rimraf|rm|del-cli|echo)\b")
_WRAPPERS = ("c8", "nyc", "istanbul", "npx", "exec", "pnpm", "yarn", "npm")
_PROGRAM = re.compile(r"(?:.*/)?_?(vitest|jest|mocha)(?:\.[cm]?js)?")
_MAX_DEPTH = 8  # of scripts that call scripts


@dataclass(frozen=True)
class Invocation:
    runner: str  # vitest, jest, mocha or node
    program: list[str]
    arguments: list[str]
    env: Mapping[str, str] = field(default_factory=dict)
    version: str = ""  # of the runner, where it is known

    def __str__(self) -> str:
        return shlex.join([*self.program, *self.arguments])


@dataclass
class TestScript:
    text: str
    builds: list[str] = field(default_factory=list)
    invocations: list[Invocation] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # linters, and calls of the workspace's own scripts
    understood: bool = True
    steps: list[str] = field(default_factory=list)  # all but the linters, with the calls of scripts expanded

    @property
    def without_lints(self) -> str:
        """The command for a script that is not understood. Steps that need a shell are left as written."""
        plain = all(simple_command(step) and not step.startswith("cd ") for step in self.steps)
        return " && ".join(self.steps) if plain and self.steps else self.text

    @property
    def delegates(self) -> bool:
        return not self.invocations and any(map(_DELEGATES.search, self.left_out))


def declared_script(package: Mapping[str, Any]) -> str | None:
    script = lookup(package, "scripts.test")
    return (
        script if isinstance(script, str) and script.strip() and "no test specified" not in script else None
    )


def read_script(package: Mapping[str, Any], command: str | None) -> TestScript:
    scripts = package.get("scripts")
    scripts = (
        {name: text for name, text in scripts.items() if isinstance(text, str)}
        if isinstance(scripts, dict)
        else {}
    )
    text = command or ("npm test" if declared_script(package) else _default_runner(package))
    script = TestScript(text)
    for step in _expanded(text, scripts, _MAX_DEPTH):
        script.steps += [] if is_lint(step) else [step]
        if not _DELEGATES.search(step) and (invocation := invocation_of(simple_command(step))):
            script.invocations.append(invocation)
        elif _BUILDS.search(step) and not (script.invocations or is_lint(step) or _DELEGATES.search(step)):
            script.builds.append(step)
        else:
            script.left_out.append(step)
            after_tests = _LINTS.match(step) or _HOUSEKEEPING.match(step)
            script.understood &= bool(
                _DELEGATES.search(step) or is_lint(step) or (after_tests and simple_command(step))
            )
    script.understood &= bool(script.invocations) or script.delegates
    return script


def is_lint(step: str) -> bool:
    """Whether a step only checks style, types or size. `tsc` may be a build."""
    command = simple_command(step)
    text = re.sub(r"^(npx|pnpm exec|pnpm|yarn) ", "", " ".join(command.words)) if command else ""
    return bool(_LINTS.match(text)) and not re.match(r"(vue-)?tsc\b(?!.*--noEmit)", text)


def _default_runner(package: Mapping[str, Any]) -> str:
    for name in ("vitest", "jest", "mocha", "ava", "tap", "uvu"):
        if lookup(package, f"devDependencies.{name}") or lookup(package, f"dependencies.{name}"):
            return name
    return "node --test"


def _expanded(text: str, scripts: Mapping[str, str], depth: int) -> Iterator[str]:
    for step in filter(None, map(str.strip, _STEPS.findall(text))):
        call = _SCRIPT_CALL.fullmatch(step)
        name = re.sub(r"^t$", "test", call[1]) if call else ""
        if not call or name not in scripts or not depth or _DELEGATES.search(step):
            yield step
            continue
        extra = re.sub(r"^ --(?= |$)", "", call[2])
        for part in (scripts.get(f"pre{name}", ""), scripts[name] + extra, scripts.get(f"post{name}", "")):
            yield from _expanded(part, scripts, depth - 1)


def invocation_of(command: SimpleCommand | None) -> Invocation | None:
    if not command:
        return None
    words = command.words
    if words[0] in _WRAPPERS:  # a coverage floor would fail every partial run
        starts = (at for at, word in enumerate(words) if word in ("node", "tsx") or _PROGRAM.fullmatch(word))
        wrapper, words = words[0], words[next(starts, 0) :]
        if wrapper == "istanbul":  # it takes every option before `--` for its own
            words = [words[0], *words[[*words, "--"].index("--") + 1 :]]
    if words[0] in ("node", "tsx") and "--test" in words:
        return Invocation("node", words[:1], [word for word in words[1:] if word != "--test"], command.env)
    if words[:2] == ["react-scripts", "test"]:
        return Invocation("jest", words[:2], words[2:], command.env)
    at = (
        next((at for at, word in enumerate(words) if at and not word.startswith("-")), 0)
        if words[0] == "node"
        else 0
    )
    program = _PROGRAM.fullmatch(words[at])
    return program and Invocation(program[1], words[: at + 1], words[at + 1 :], command.env)
