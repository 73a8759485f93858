"""Reads one environment from any of the files that configure tox, without running tox."""

from __future__ import annotations

import configparser
import re
import shlex
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

Read = Callable[[str], bytes | None]  # the content of a file, by its path in the project

UNKNOWN = "\N{REPLACEMENT CHARACTER}"  # stands for text that only running the tool would give
OUR_PYTHON = "{}.{}".format(*sys.version_info)
MAX_DEPTH = 10  # of references, which may go in circles
_RUNS_TESTS = re.compile(r"\b(py\.?test|unittest|run_?tests|(django[\w.-]*|manage\.py|make)\b.* test)\b")
_PYTHON_FACTOR = re.compile(r"(?:py|cpython)(\d)\.?(\d+)|(3)\.(\d+)")
_OTHER_PYTHON = re.compile(r"(pypy|graalpy|jython).*|(py)?3\.?\d+t")
_CONDITION = re.compile(r"([\w.!{},\s-]+?):(?:\s+(.*)|$)")
_INNERMOST = re.compile(r"(?<!\\)\{([^{}]*)\}")
_ALIASES = {"set_env": "setenv", "change_dir": "changedir", "env_list": "envlist"}


@dataclass(frozen=True)
class ToxEnvironment:
    name: str
    file: str
    deps: tuple[str, ...]  # lines of a requirements file, `-r other.txt` included
    extras: tuple[str, ...]
    groups: tuple[str, ...]
    commands: tuple[tuple[str, ...], ...]
    env: Mapping[str, str]
    folder: str

    @property
    def runs_tests(self) -> bool:
        return any(_RUNS_TESTS.search(" ".join(command)) for command in self.commands)


def read_tox(read: Read, python: str = OUR_PYTHON, *, name: str | None = None) -> ToxEnvironment | None:
    """Return the named environment, or else the likeliest one that runs tests under this Python."""
    return next(iter(tox_environments(read, python, name=name)), None)


def tox_environments(
    read: Read,
    python: str = OUR_PYTHON,
    *,
    name: str | None = None,
    posargs: Sequence[str] = (),
    root: str = ".",
) -> list[ToxEnvironment]:
    """Return the named environment, or else the listed ones that run tests, one for each set of commands.

    `root` is what `{toxinidir}` stands for.
    """
    found = _sections(read)
    if found is None:
        return []
    file, sections = found

    def environment(name: str) -> ToxEnvironment:
        return _Reader(sections, name, posargs, root, read).environment(file)

    def testing(names: Iterable[str]) -> list[ToxEnvironment]:
        return [found for found in map(environment, dict.fromkeys(names)) if found.runs_tests]

    if name:
        return [environment(name)]
    own = f"py{python.replace('.', '')}"
    listed = [name for item in _items(sections["tox"].get("env_list")) for name in _expand(item)]
    listed = [name for name in listed if not any(map(_OTHER_PYTHON.fullmatch, name.split("-")))]
    fitting = [name for name in listed if _python_of(name) == python]
    adapted = (_PYTHON_FACTOR.sub(own, name) for name in reversed(listed) if _python_of(name))
    others = [name for name in listed if not _python_of(name)]
    chosen = testing([*(fitting or adapted), *others]) or testing([own, "test", "tests"])[:1]
    # An environment that installs from a URL tries the unreleased version of a dependency.
    chosen.sort(key=lambda found: any("://" in dep for dep in found.deps))
    distinct: dict[str, ToxEnvironment] = {}
    for each in chosen:
        distinct.setdefault(repr(each.commands).replace(each.name, ""), each)
    return list(distinct.values())


def _python_of(name: str) -> str | None:
    matches = filter(None, map(_PYTHON_FACTOR.fullmatch, name.split("-")))
    return next((".".join(filter(None, match.groups())) for match in matches), None)


def _sections(read: Read) -> tuple[str, dict[str, dict[str, Any]]] | None:
    """Return the first configuration in tox's order, with the section names of `tox.ini`."""
    for file in ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"):
        text = (read(file) or b"").decode("utf-8-sig", "replace")
        with suppress(ValueError, configparser.Error, AttributeError, TypeError):
            sections = _from_toml(text, file) if file.endswith(".toml") else _from_ini(text)
            if any(name.startswith("testenv") and values for name, values in sections.items()):
                names = {old: new for new, old in _ALIASES.items()}
                return file, {
                    name: {names.get(key, key): value for key, value in values.items()}
                    for name, values in {"tox": {}, **sections}.items()
                }
    return None


def _from_ini(text: str) -> dict[str, dict[str, Any]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {
        name: dict(parser[section])
        for section in parser.sections()
        for name in (section, *_expand(section.replace("tox:tox", "tox")))
    }


def _from_toml(text: str, file: str) -> dict[str, dict[str, Any]]:
    table = tomllib.loads(text)
    table = table if file == "tox.toml" else table.get("tool", {}).get("tox", {})
    if "legacy_tox_ini" in table:
        return _from_ini(table["legacy_tox_ini"])
    named = {f"testenv:{name}": values for name, values in table.get("env", {}).items()}
    return {"tox": table, "testenv": table.get("env_run_base", {}), **named}


def _items(value: object) -> list[str]:
    """Split a list at the commas and line ends that lie outside braces."""
    if isinstance(value, list):
        return [item for item in value if isinstance(item, str)]
    text = re.sub(r"#.*", "", str(value or ""))
    return [re.sub(r"\s", "", item) for item in re.findall(r"(?:\{[^}]*\}|[^,\s])+", text)]


def _expand(name: str) -> Iterator[str]:
    """Expand `py{310,311}-a` and `py3{10-12}`."""
    match = _INNERMOST.search(name)
    if not match:
        yield name
        return
    for choice in map(str.strip, match[1].split(",")):
        span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", choice)
        for text in map(str, range(int(span[1]), int(span[2]) + 1)) if span else [choice]:
            yield from _expand(name[: match.start()] + text + name[match.end() :])


class _Reader:
    def __init__(
        self, sections: Mapping[str, Any], name: str, posargs: Sequence[str], root: str, read: Read
    ) -> None:
        self._sections, self._name, self._posargs, self._read = sections, name, posargs, read
        self._factors = {*name.split("-"), sys.platform}
        self._depth = 0
        self._known = {"/": "/", ":": ":", "envname": name, "envpython": "python", "basepython": "python"}
        self._known |= dict.fromkeys(("toxinidir", "toxroot"), root)
        self._known |= dict.fromkeys(("envtmpdir", "tempdir", "toxworkdir", "workdir", "envlogdir"), "/tmp")
        self._known["envbindir"] = "\0"  # removed with its slash, so that the program is found by its name

    def environment(self, file: str) -> ToxEnvironment:
        return ToxEnvironment(
            self._name,
            file,
            deps=tuple(line for line in self._list("deps") if UNKNOWN not in line),
            extras=tuple(_items(",".join(self._list("extras")))),
            groups=tuple(_items(",".join(self._list("dependency_groups")))),
            commands=(*self._commands("commands_pre"), *self._commands("commands")),
            env={name: self._substitute(value) for name, value in self._variables().items()},
            folder="".join(self._list("change_dir")),
        )

    def _raw(self, key: str) -> Any:
        own = self._sections.get(f"testenv:{self._name}", {})
        bases = [self._sections.get(base, {}) for base in _items(own.get("base", "testenv"))]
        return next((section[key] for section in (own, *bases) if key in section), "")

    def _list(self, key: str) -> list[str]:
        raw = self._raw(key)
        if isinstance(raw, str):
            return [line for line in self._substitute(self._applying(raw)).splitlines() if line]
        return [item for item in self._toml([raw] if isinstance(raw, dict) else raw) if isinstance(item, str)]

    def _commands(self, key: str) -> Iterator[tuple[str, ...]]:
        raw = self._raw(key)
        if isinstance(raw, list):
            commands = [command for command in self._toml(raw) if isinstance(command, list)]
        else:
            commands = list(map(split_words, self._list(key)))
        for command in filter(None, commands):
            yield tuple(map(str, command[1:] if command[0] == "-" else command))

    def _variables(self) -> dict[str, str]:
        """Return `set_env`, with its values not yet substituted."""
        raw = self._raw("set_env")
        if not isinstance(raw, str):
            tables = (self._referred(table) for table in (raw if isinstance(raw, list) else [raw]))
            pairs = (pair for table in tables if isinstance(table, dict) for pair in table.items())
            return {name: self._toml_text(value) for name, value in pairs if name != "file"}
        lines = []
        for line in self._applying(raw).splitlines():
            if line.startswith("file|"):
                path = self._substitute(line[5:]).removeprefix(f"{self._known['toxroot']}/")
                lines += (self._read(path) or b"").decode(errors="replace").splitlines()
            else:
                lines += self._substitute(line).splitlines() if line.startswith("{[") else [line]
        matches = (re.fullmatch(r"(\w+)\s*=\s*(.*)", line.strip()) for line in lines)
        return {match[1]: match[2] for match in matches if match}

    def _applying(self, text: str) -> str:
        """Keep the lines whose factors this environment has, without comments and continuations."""
        kept = []
        for line in re.sub(r"\\\n\s*", " ", re.sub(r"(^|\s)#.*", "", text)).splitlines():
            condition = _CONDITION.fullmatch(line.strip())
            if not condition or re.search(r"[\w}] +[\w{]", condition[1]):
                kept.append(line.strip())
            elif any(self._holds(name) for item in _items(condition[1]) for name in _expand(item)):
                kept.append(condition[2] or "")
        return "\n".join(filter(None, kept))

    def _holds(self, factors: str) -> bool:
        return all((f.lstrip("!") in self._factors) != f.startswith("!") for f in factors.split("-"))

    def _substitute(self, text: str) -> str:
        if self._depth >= MAX_DEPTH:
            return UNKNOWN
        self._depth += 1
        text, count = re.sub(r"(?<!\S)\[\](?!\S)", "{posargs}", text), 1
        while count:
            text, count = _INNERMOST.subn(lambda match: self._value(match[1]), text)
        self._depth -= 1
        return text.replace("\0/", "").replace("\0", UNKNOWN).replace("\\{", "{").replace("\\}", "}")

    def _value(self, reference: str) -> str:
        kind, _, rest = reference.partition(":")
        if kind == "posargs":
            return re.sub(r"[{}]", r"\\\g<0>", shlex.join(self._posargs)) if self._posargs else rest
        if kind == "env":
            name, _, default = rest.partition(":")
            value = self._variables().get(name)
            return default if value is None or f"{{env:{name}" in value else self._substitute(value)
        if kind == "tty":
            return rest.partition(":")[2]
        if match := re.fullmatch(r"\[(.+)\]([\w-]+)", reference):
            key = next((new for new, old in _ALIASES.items() if old == match[2]), match[2])
            value = self._sections.get(match[1], {}).get(key, self._sections.get("testenv", {}).get(key, ""))
            return self._substitute(self._applying(str(value)))
        return self._known.get(reference.replace("_", ""), UNKNOWN)

    def _referred(self, value: Any) -> Any:
        """Follow `{replace = "ref"}`."""
        if not isinstance(value, dict) or value.get("replace") != "ref":
            return value
        path = [part for part in value.get("of", ()) if part not in ("tool", "tox")]
        path = path or ["env", value.get("env"), value.get("key")]
        section = self._sections.get(f"testenv:{path[1]}" if len(path) > 2 else "testenv", {})
        return section.get(path[-1], self._sections["testenv"].get(path[-1], []))

    def _toml_text(self, value: Any) -> str:
        if isinstance(value, dict) and value.get("replace") == "env":
            return str(value.get("default", ""))
        return UNKNOWN if isinstance(value, dict) else str(value)

    def _toml(self, values: Any, depth: int = 0) -> list[Any]:
        found: list[Any] = []
        for value in values if isinstance(values, list) and depth < MAX_DEPTH else ():
            kind = value.get("replace") if isinstance(value, dict) else None
            if kind in ("posargs", "ref"):
                given = list(self._posargs) or value.get("default", [])
                items = self._toml(given if kind == "posargs" else self._referred(value), depth + 1)
                found += items if value.get("extend") or depth else [items]
            elif isinstance(value, list):
                found.append(self._toml(value, depth + 1))
            elif isinstance(value, str) and value.startswith("{posargs"):
                found += split_words(self._substitute(value))
            else:
                found.append(self._substitute(self._toml_text(value)))
        return found


def split_words(line: str) -> list[str]:
    """Split a line as a shell would. One with an open quote is `UNKNOWN`."""
    try:
        return shlex.split(line)
    except ValueError:
        return [UNKNOWN]
