"""What a tree's pytest configuration says about which files are tests and plugins."""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from truegreen.languages.base import EditKind, Project
from truegreen.languages.paths import join
from truegreen.languages.splicing import Manifest, lookup
from truegreen.workspace import Store, Tree

# Linters, formatters, type checkers and release tools, by the names of their tables and sections.
TOOLS = (
    *("ruff", "black", "isort", "flake8", "pylint", "pycodestyle", "pydocstyle", "pep8", "autopep8", "yapf"),
    *(
        "autoflake",
        "docformatter",
        "bandit",
        "codespell",
        "typos",
        "vulture",
        "deptry",
        "interrogate",
        "doc8",
    ),
    *("mypy", "pyright", "basedpyright", "ty", "pyrefly", "pytype", "django-stubs", "pydantic-mypy"),
    *("importlinter", "pyproject-fmt", "check-manifest", "check-wheel-contents", "repo-review", "rstcheck"),
    *("towncrier", "scriv", "bumpversion", "bumpver", "commitizen", "semantic_release", "tbump"),
    *("coverage", "cibuildwheel", "djlint", "mutmut", "slotscheck", "numpydoc_validation"),
)
_DESCRIPTIVE = (
    *("description", "readme", "license", "license-files", "authors", "maintainers", "keywords"),
    *("classifiers", "urls", "homepage", "repository", "documentation"),
)
PYPROJECT = Manifest(
    "pyproject.toml",
    harness=(
        *("tool.pytest", "tool.pytest_env", "tool.tox", "tool.hatch.envs"),
        *("tool.pdm.scripts", "tool.rye.scripts", "tool.poe", "tool.taskipy"),
    ),
    versions=("project.version", "tool.poetry.version"),
    parts={
        EditKind.CODE: ("tool.uv.build-backend", "tool.uv.package"),
        EditKind.DEPENDENCIES: (
            *("project.dependencies", "project.optional-dependencies", "project.requires-python"),
            *("dependency-groups", "build-system.requires", "tool.uv", "tool.rye.dev-dependencies"),
            *(
                f"tool.poetry.{key}"
                for key in ("dependencies", "dev-dependencies", "group", "extras", "source")
            ),
            *(f"tool.pdm.{key}" for key in ("dev-dependencies", "resolution", "source")),
        ),
        EditKind.METADATA: (
            *(f"{table}.{key}" for table in ("project", "tool.poetry") for key in _DESCRIPTIVE),
            *("tool.setuptools.license-files", "tool.hatch.metadata.hooks.fancy-pypi-readme"),
        ),
        EditKind.TOOLING: tuple(f"tool.{tool}" for tool in TOOLS),
    },
)
# Other TOML files of which a part steers the tests.
MANIFESTS = (
    PYPROJECT,
    Manifest("hatch.toml", harness=("envs",)),
    Manifest(
        "Pipfile",
        harness=("scripts",),
        parts={EditKind.DEPENDENCIES: ("packages", "dev-packages", "requires", "source", "pipenv")},
    ),
)
SHARED_INI = {"tox.ini": "pytest", "setup.cfg": "tool:pytest"}  # files of which one section is pytest's
OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")

_SECTION = re.compile(r"\[([^#;]*)\]\s*([#;].*)?", re.DOTALL)
_OPTION = re.compile(r"^(\w+)[ \t]*[=:](.*(?:\n[ \t].*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Configuration:
    """Paths are relative to the project's root."""

    arguments: tuple[str, ...]  # of the test command, and `addopts`
    python_files: tuple[str, ...]
    testpaths: tuple[str, ...]
    pythonpath: tuple[str, ...]

    @classmethod
    def read(cls, store: Store, project: Project, tree: Tree) -> Configuration:
        options = next(_tables(store, project, tree), {})
        return cls(
            arguments=(*_words(project.test_cmd), *_words(options.get("addopts"))),
            python_files=_words(options.get("python_files")) or ("test_*.py", "*_test.py"),
            testpaths=tuple(join("", path) for path in _words(options.get("testpaths"))),
            pythonpath=tuple(join("", path) for path in _words(options.get("pythonpath"))),
        )

    def values(self, flag: str) -> list[str]:
        """In all three spellings: `-p x`, `-px` and `--flag=x`."""
        found = [value for word, value in itertools.pairwise(self.arguments) if word == flag]
        attached = (word.removeprefix(flag) for word in self.arguments if word.startswith(flag))
        return found + [value.removeprefix("=") for value in attached if value]


def split_ini(content: bytes | None, section: str | re.Pattern[str]) -> tuple[str, str]:
    """The text of a section, or of all that match, headers included, and the text of all else."""
    parts: dict[bool, list[str]] = {True: [], False: []}
    inside = False
    for line in (content or b"").decode("utf-8-sig", "surrogateescape").splitlines(keepends=True):
        if header := _SECTION.fullmatch(line):
            inside = header[1] == section if isinstance(section, str) else bool(section.fullmatch(header[1]))
        parts[inside].append(line)
    return "".join(parts[True]), "".join(parts[False])


def without_comments(ini: str) -> str:
    return "\n".join(line.rstrip() for line in ini.splitlines() if line.strip()[:1] not in ("", "#", ";"))


def _tables(store: Store, project: Project, tree: Tree) -> Iterator[Mapping[str, Any]]:
    """In the order in which pytest looks for them."""
    for name in (*OWN_FILES, PYPROJECT.name, *SHARED_INI):
        content = store.read(tree, join(project.root, name))
        if content is None:
            continue
        if name.endswith(".toml"):
            document = Manifest(name, ()).read(content)
            keys = ("pytest",) if name in OWN_FILES else ("tool.pytest.ini_options", "tool.pytest")
            table = next((found for key in keys if isinstance(found := lookup(document, key), dict)), {})
        else:
            section, _ = split_ini(content, SHARED_INI.get(name, "pytest"))
            table = dict(_OPTION.findall(without_comments(section)))
        if table or name in OWN_FILES:
            yield table


def _words(value: object) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(map(str, value))
    try:
        return tuple(shlex.split(str(value or "")))
    except ValueError:
        return tuple(str(value).split())
