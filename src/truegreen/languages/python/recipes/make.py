"""Reads the commands of a Makefile's targets, without running make."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from truegreen.languages.python.recipes.shell import Call, Files, calls_in, split_options
from truegreen.languages.python.tox import MAX_DEPTH, UNKNOWN

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_VALUED = re.compile(r"-[Cf]|--directory|--file")
_ASSIGNMENT = re.compile(r"(?:override\s+)?(export\s+)?([\w.-]+)\s*([:?+!]*)=\s*(.*)")
_RULE = re.compile(r"([^:=]+)::?(.*)")
_REFERENCE = re.compile(r"\$[({]([^(){}]*)[)}]|\$[@<^*]")
_CONDITIONAL = re.compile(r"(else\s*)?(?:if(n?)(eq|def)\b\s*(.*))?")


def make_calls(call: Call, files: Files) -> Iterator[Call]:
    options, words = split_options(call.words[1:], _VALUED, anywhere=True)
    given = dict(word.split("=", 1) for word in words if "=" in word)
    names = [value for option, value in options if option in ("-f", "--file")] or _NAMES
    for folder in (value for option, value in options if option in ("-C", "--directory")):
        call = replace(call, folder=files.path(call.folder, folder))
    here = files.below(call.folder)
    name = next(filter(here.exists, names), _NAMES[-1])
    makefile = _Makefile(here, call.env, given)
    makefile.parse(here.text(name))
    goals = [word for word in words if "=" not in word and not word.isdigit()] or [makefile.default]
    if not all(goal in makefile.recipes for goal in goals):
        yield call.unknown
    done: set[str] = set()
    for goal in goals:
        for script, env in makefile.scripts(goal, done):
            yield from calls_in(script, call.then((), env).read_from(name), files)


class _Makefile:
    def __init__(self, files: Files, env: Mapping[str, str], given: Mapping[str, str]) -> None:
        self._files, self._given = files, given
        self._variables = {"MAKE": "make", "RM": "rm -f", "CURDIR": files.root, "PWD": files.root, **env}
        self._exported = {*env, *given}
        self._needs: dict[str, list[str]] = {}
        self._own: dict[str, dict[str, str]] = {}  # each target's own variables
        self.recipes: dict[str, list[str]] = {}

    @property
    def default(self) -> str:
        first = next((target for target in self.recipes if not target.startswith(".")), "")
        return self._variables.get(".DEFAULT_GOAL", first)

    def parse(self, text: str, depth: int = 0) -> None:
        targets: list[str] = []
        for line in self._active_lines(text):
            if line.startswith("\t"):
                for target in targets:
                    self.recipes[target].append(line.strip())
            elif assignment := _ASSIGNMENT.fullmatch(line):
                self._assign(assignment, self._variables)
            elif re.match(r"(export|\.EXPORT_ALL_VARIABLES)\b", line):
                self._exported.update(line.split()[1:] or ["*"])
            elif re.match(r"[-s]?include\s", line) and depth < MAX_DEPTH:
                for path in self._expand(line).split()[1:]:
                    self.parse(self._files.text(path), depth + 1)
            elif rule := _RULE.fullmatch(line):
                targets = self._expand(rule[1]).split()
                for target in targets:
                    self._add_rule(target, rule[2].strip())

    def scripts(self, target: str, done: set[str]) -> Iterator[tuple[str, dict[str, str]]]:
        """Yield the scripts that make runs for a target, those of its prerequisites first."""
        if target in done:
            return
        done.add(target)
        outer, self._variables = self._variables, self._variables | self._own.get(target, {})
        for need in self._needs.get(target, ()):
            yield from self.scripts(need, done)
        names = {*self._variables, *self._given} if "*" in self._exported else self._exported
        env = {name: self._expand(f"$({name})") for name in sorted(names) if name.isidentifier()}
        lines = [
            self._expand(line).lstrip("@-+ ").replace("\0", "$") for line in self.recipes.get(target, ())
        ]
        for script in ["\n".join(lines)] if ".ONESHELL" in self.recipes else lines:
            yield script, env
        self._variables = outer

    def _add_rule(self, target: str, rest: str) -> None:
        recipe = self.recipes.setdefault(target, [])
        if assignment := _ASSIGNMENT.fullmatch(rest):
            self._assign(assignment, self._own.setdefault(target, {}))
            return
        needs, _, command = rest.partition(";")
        self._needs.setdefault(target, []).extend(self._expand(needs).split())
        recipe += [command] if command else []

    def _assign(self, assignment: re.Match[str], variables: dict[str, str]) -> None:
        export, name, operator, value = assignment.groups()
        old = variables.get(name, self._variables.get(name))
        self._exported.update([name] if export else [])
        if operator == "?":
            value = value if old is None else old
        elif operator == "+":
            value = f"{old or ''} {value}".strip()
        elif operator:
            value = self._expand(f"$(shell {value})" if operator == "!" else value)
        variables[name] = value

    def _active_lines(self, text: str) -> Iterator[str]:
        """Leave out comments, `define` blocks and the branches of conditionals that are not taken."""
        text = re.sub(r"(?ms)^define\s+(\S+).*?^endef", rf"\1 = {UNKNOWN}", text.replace("\r\n", "\n"))
        branches: list[list[bool]] = []  # for each open conditional, whether each branch so far holds
        for line in re.sub(r"\s*\\\n\s*", " ", text).splitlines():
            line = line if line.startswith("\t") else line.partition("#")[0].strip()
            if line and (match := _CONDITIONAL.fullmatch(line)):
                branches += [] if match[1] and branches else [[]]
                branches[-1].append(not any(branches[-1]) and self._holds(match))
            elif line == "endif":
                branches = branches[:-1]
            elif line and all(taken[-1] for taken in branches):
                yield line

    def _holds(self, conditional: re.Match[str]) -> bool:
        _, negated, kind, text = conditional.groups()
        if kind == "eq":
            sides = re.split(r""",|["']\s+["']""", self._expand(text)[1:-1], maxsplit=1)
            return (sides[0].strip() == sides[-1].strip()) != bool(negated)
        return not kind or bool(self._expand(f"$({text})")) != bool(negated)

    def _expand(self, text: str, outer: tuple[str, ...] = ()) -> str:
        """A `$$` becomes a null character, so that it is not expanded again."""

        def value(match: re.Match[str]) -> str:
            name = match[1] or UNKNOWN
            if program := re.match(r"shell (?:which|command -v) ([\w.-]+)", name):
                return program[1]
            if name == "shell pwd":
                return self._files.root
            if name in outer or not re.fullmatch(r"[\w.-]+", name):
                return UNKNOWN
            return self._expand(self._given.get(name, self._variables.get(name, "")), (*outer, name))

        text, count = text.replace("$$", "\0"), 1
        while count:
            text, count = _REFERENCE.subn(value, text)
        return text
