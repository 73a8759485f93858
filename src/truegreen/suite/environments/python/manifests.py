"""Reads the requirements that a Python project declares, in whichever files, without running any of them."""

from __future__ import annotations

import ast
import configparser
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from truegreen.languages.paths import folder_of, join
from truegreen.languages.splicing import lookup
from truegreen.suite.environments.python import poetry

Read = Callable[[str], str | None]  # a file's text, by its path from the repository's root

DEFAULT_BUILD_REQUIRES = ("setuptools", "wheel")
_INCLUDE = re.compile(r"(-r|--requirement|-c|--constraint)[= ]?\s*(\S+)")
_INDEX = re.compile(r"(-i|--index-url|--extra-index-url|-f|--find-links)[= ]\s*(\S+://\S+)")
_EGG = re.compile(r"[\w+]+://\S*[#&]egg=([\w.-]+(?:\[[\w,.-]*\])?)\S*")
_HATCH_ENVIRONMENTS = ("hatch-test", "test", "tests", "default")


@dataclass
class Manifest:
    """Requirements are lines as pip reads them. One on a folder is `./path[extras]`, from the repository."""

    name: str = ""
    python: str = ""  # a version specifier
    runtime: list[str] = field(default_factory=list)
    extras: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    groups: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    default_groups: list[str] = field(default_factory=list)  # those that the project's tool installs unasked
    constraints: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    build_requires: list[str] = field(default_factory=list)  # empty: the project is not a package
    sources: dict[str, Any] = field(default_factory=dict)  # uv's table of where packages come from
    files: list[str] = field(default_factory=list)  # those that declared something


def read_manifest(read: Read, root: str) -> Manifest:
    manifest = Manifest()
    for name, reader in (
        ("pyproject.toml", _pyproject),
        ("setup.cfg", _setup_cfg),
        ("setup.py", _setup_py),
        ("Pipfile", _pipfile),
    ):
        if (text := read(join(root, name))) is not None:
            before = repr(manifest)
            # A file that its own tool could not read declares nothing.
            with suppress(ValueError, TypeError, AttributeError, KeyError, SyntaxError, configparser.Error):
                reader(manifest, text, read, root)
            manifest.files += [name] if repr(manifest) != before else []
    return manifest


def requirement_lines(
    manifest: Manifest, text: str, read: Read, root: str, path: str = "", seen: frozenset[str] = frozenset()
) -> Iterator[str]:
    """The requirements of a pip file at `path`, and of those that it includes. Options go to `manifest`."""
    for line in text.replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip()
        line = re.sub(r"^(-e|--editable)[= ]?\s*", "", line)
        if include := _INCLUDE.match(line):
            other = join(folder_of(path) if path else root, include[2])
            inner = "" if other in seen else read(other) or ""
            lines = list(requirement_lines(manifest, inner, read, root, other, seen | {other}))
            if include[1] in ("-c", "--constraint"):
                manifest.constraints += lines
            else:
                yield from lines
        elif index := _INDEX.match(line):
            manifest.indexes.append(f"{'--find-links' if '-f' in index[1] else '--index'}={index[2]}")
        elif local := re.fullmatch(r"(?:file:)?(\.[^\[\s;]*)(\[.*\])?", line):
            yield f"./{join(root, local[1])}{local[2] or ''}"
        elif egg := _EGG.match(line):
            yield f"{egg[1]} @ {line}"
        elif line and not line.startswith("-"):
            yield line


def _pyproject(manifest: Manifest, text: str, read: Read, root: str) -> None:
    table = tomllib.loads(text)
    project, tool = table.get("project", {}), table.get("tool", {})
    manifest.name = str(project.get("name") or lookup(tool, "poetry.name") or "")
    manifest.python = str(project.get("requires-python", ""))
    manifest.runtime += _listed(project.get("dependencies"))
    for name, lines in project.get("optional-dependencies", {}).items():
        manifest.extras[name] += _listed(lines)
    groups = table.get("dependency-groups", {})
    for name in groups:
        manifest.groups[name] += _group(groups, name, frozenset())
    if lookup(tool, "uv.package") is not False and lookup(tool, "poetry.package-mode") is not False:
        manifest.build_requires += _listed(lookup(table, "build-system.requires"))
    for file in _listed(lookup(tool, "setuptools.dynamic.dependencies.file")):
        manifest.runtime += requirement_lines(manifest, f"-r {file}", read, root)
    for name, listed in (lookup(tool, "setuptools.dynamic.optional-dependencies") or {}).items():
        for file in _listed(listed.get("file")):
            manifest.extras[name] += requirement_lines(manifest, f"-r {file}", read, root)
    _uv(manifest, tool.get("uv", {}))
    _poetry(manifest, tool.get("poetry", {}), root)
    for name, lines in (lookup(tool, "pdm.dev-dependencies") or {}).items():
        plain = "\n".join(_listed(lines)).replace("file:///${PROJECT_ROOT}", ".")
        manifest.groups[name] += requirement_lines(manifest, plain, read, root)
    manifest.indexes += [
        f"--index={each['url']}" for each in lookup(tool, "pdm.source") or [] if "url" in each
    ]
    _hatch(
        manifest,
        lookup(tool, "hatch.envs") or tomllib.loads(read(join(root, "hatch.toml")) or "").get("envs"),
    )


def _group(groups: dict[str, Any], name: str, seen: frozenset[str]) -> Iterator[str]:
    entries = [] if name in seen else groups.get(name, [])
    for entry in entries if isinstance(entries, list) else [entries]:
        yield from (
            [entry] if isinstance(entry, str) else _group(groups, entry["include-group"], seen | {name})
        )


def _uv(manifest: Manifest, table: dict[str, Any]) -> None:
    if "dev-dependencies" in table:
        manifest.groups["dev"] += _listed(table["dev-dependencies"])
    default = table.get("default-groups", ["dev"])
    manifest.default_groups += list(manifest.groups) if default == "all" else _listed(default)
    manifest.constraints += _listed(table.get("constraint-dependencies"))
    manifest.overrides += _listed(table.get("override-dependencies"))
    manifest.sources |= table.get("sources", {})
    manifest.indexes += [f"--index={index['url']}" for index in table.get("index", [])]


def _poetry(manifest: Manifest, table: dict[str, Any], root: str) -> None:
    declared = dict(table.get("dependencies", {}))
    manifest.python = manifest.python or poetry.specifier(declared.pop("python", "*"))
    optional = {name for name, spec in declared.items() if isinstance(spec, dict) and spec.get("optional")}
    manifest.runtime += poetry.requirements({n: declared[n] for n in declared if n not in optional}, root)
    for extra, names in table.get("extras", {}).items():
        manifest.extras[extra] += poetry.requirements({n: declared[n] for n in names if n in declared}, root)
    groups = {"dev": {"dependencies": table["dev-dependencies"]}} if "dev-dependencies" in table else {}
    for name, group in [*groups.items(), *table.get("group", {}).items()]:
        manifest.groups[name] += poetry.requirements(group.get("dependencies", {}), root)
    manifest.indexes += [f"--index={source['url']}" for source in table.get("source", []) if "url" in source]


def _hatch(manifest: Manifest, environments: dict[str, Any] | None) -> None:
    """The environment that tests run in counts as the group `test`."""
    found = [environments[name] for name in _HATCH_ENVIRONMENTS if name in (environments or {})]  # type: ignore[index]
    for environment in found:
        lines = _listed(environment.get("dependencies")) + _listed(environment.get("extra-dependencies"))
        lines += [line for name in environment.get("features", []) for line in manifest.extras.get(name, [])]
        for name in environment.get("dependency-groups", []):
            lines += manifest.groups.get(name, [])
        manifest.groups["test"] += [line for line in lines if "{" not in line]


def _setup_cfg(manifest: Manifest, text: str, read: Read, root: str) -> None:
    def lines(value: str) -> Iterator[str]:
        if value.startswith("file:"):
            value = "\n".join(f"-r {name.strip()}" for name in value.removeprefix("file:").split(","))
        return requirement_lines(manifest, value, read, root)

    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    options = dict(parser.items("options")) if parser.has_section("options") else {}
    manifest.name = manifest.name or parser.get("metadata", "name", fallback="")
    manifest.python = manifest.python or options.get("python_requires", "")
    manifest.runtime += lines(options.get("install_requires", ""))
    if "tests_require" in options:
        manifest.groups["test"] += lines(options["tests_require"])
    if "setup_requires" in options:
        manifest.build_requires += [*DEFAULT_BUILD_REQUIRES, *lines(options["setup_requires"])]
    for name in parser["options.extras_require"] if parser.has_section("options.extras_require") else ():
        manifest.extras[name] += lines(parser["options.extras_require"][name])


def _setup_py(manifest: Manifest, text: str, read: Read, root: str) -> None:
    """What stands in the file as a literal, there or under a name."""
    manifest.build_requires = manifest.build_requires or list(DEFAULT_BUILD_REQUIRES)
    nodes = list(ast.walk(ast.parse(text)))
    named = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    given = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}

    def literal(node: ast.expr | None, depth: int = 0) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name() if depth < 5:
                return literal(named.get(node.id), depth + 1)
            case ast.List() | ast.Tuple():
                return [line for item in node.elts for line in _listed(literal(item, depth))]
            case ast.BinOp():
                return [*_listed(literal(node.left, depth)), *_listed(literal(node.right, depth))]
            case ast.Dict():
                return {
                    literal(k, depth): literal(v, depth) for k, v in zip(node.keys, node.values, strict=True)
                }
        return None

    manifest.name = manifest.name or "".join(_listed(literal(given.get("name"))))
    manifest.python = manifest.python or "".join(_listed(literal(given.get("python_requires"))))
    manifest.runtime += _listed(literal(given.get("install_requires")))
    manifest.build_requires += _listed(literal(given.get("setup_requires")))
    if for_tests := _listed(literal(given.get("tests_require"))):
        manifest.groups["test"] += for_tests
    for name, lines in (literal(given.get("extras_require")) or {}).items():
        manifest.extras[str(name)] += _listed(lines)


def _pipfile(manifest: Manifest, text: str, read: Read, root: str) -> None:
    table = tomllib.loads(text)
    manifest.runtime += poetry.requirements(table.get("packages", {}), root)
    manifest.groups["dev"] += poetry.requirements(table.get("dev-packages", {}), root)
    manifest.default_groups.append("dev")
    # Pipenv writes the default index into every file, and the user's mirror of it must still count.
    sources = [source for source in table.get("source", []) if source.get("name") != "pypi"]
    manifest.indexes += [f"--index={source['url']}" for source in sources]


def _listed(value: Any) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
