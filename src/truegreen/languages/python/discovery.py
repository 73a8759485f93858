"""Finds the way in which a project is tested: from the test command, or else from the project's files."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from truegreen.languages.base import Project
from truegreen.languages.gaps import Gap
from truegreen.languages.paths import below, folder_of, join, within
from truegreen.languages.python.command import OTHER, Invocation, django_invocation, read_call, resolve
from truegreen.languages.python.detection import (
    CONFIGURATIONS,
    configures_pytest,
    inner_projects,
    is_named_as_test,
    test_modules,
)
from truegreen.languages.python.pytest_options import paths_in, united
from truegreen.languages.python.recipes import leaves
from truegreen.languages.python.recipes.scripts import TABLES, hatch_environments, table
from truegreen.languages.python.recipes.shell import Call, Files, calls_in
from truegreen.workspace import Store, Tree

FOR_PYTEST = re.compile(rb"^(import pytest|from pytest |(async )?def test_?\w*\()", re.MULTILINE)
_TEST_NAMES = ("test", "tests")  # of targets, sessions and scripts
_SETTINGS_MODULE = re.compile(r"""DJANGO_SETTINGS_MODULE["']\s*(?:,|\]\s*=)\s*["']([\w.]+)["']""")
_SETS_UP_DJANGO = re.compile(r"DJANGO_SETTINGS_MODULE|--ds\b|settings\.configure\(|django\.setup\(")
_USES_PYTEST_DJANGO = re.compile(r"django_db|pytest_django|def \w+\([^)]*\b(db|client|admin_client|rf)\b")
_SAMPLES = re.compile(r"(^|/)(docs?|examples?|samples?|demos?|templates?|fixtures?)([_-]\w+)?/|\{\{")


def files_of(store: Store, tree: Tree, root: str) -> Files:
    def exists(path: str) -> bool:
        return store.trees.find(tree, join(root, path)) is not None

    return Files(exists, lambda path: store.read(tree, join(root, path)), str(store.repository.root / root))


def find_invocation(store: Store, project: Project) -> Invocation:
    """Read the oldest tree, so that a change cannot choose how it is tested.

    Only where that has no tests yet may the newest supply the way.
    """
    oldest, newest = (project.trees[0], project.trees[-1]) if project.trees else (store.empty, store.empty)
    found = _in_tree(store, project, oldest)
    if oldest == newest or found.runner not in (None, "other"):
        return found
    if not test_modules(store, oldest, project.root):
        return _in_tree(store, project, newest)
    # A command may name a test file or a folder that the change adds.
    direct = _in_tree(store, project, newest) if project.test_cmd else OTHER
    return found if direct.recipe or direct is OTHER else direct


def ignored_edits(store: Store, project: Project, used: Invocation) -> list[Gap]:
    """Name the variables that the newest tree's recipe sets otherwise than the one that is used."""
    newest = _in_tree(store, project, project.trees[-1]) if len(project.trees) > 1 else used
    return [
        Gap(
            f"The change sets {name} in {newest.recipe}, but the tests run as they did before the change.",
            f"Pass --test-cmd with {name}={shlex.quote(value)} before the runner.",
            (name,),
        )
        for name, value in newest.env.items()
        if newest.recipe and used.runner != "other" and used.env.get(name) != value
    ]


def _in_tree(store: Store, project: Project, tree: Tree) -> Invocation:
    files = files_of(store, tree, project.root)
    survey = _Survey(store, tree, project.root, files)
    found = resolve(project.test_cmd, files) if project.test_cmd else survey.invocation()
    return survey.with_django_settings(found) if found.runner in (None, "pytest") else found


class _Survey:
    """What one tree shows of how it is tested. Paths start at the project's folder."""

    def __init__(self, store: Store, tree: Tree, root: str, files: Files) -> None:
        self._store, self._tree, self._root, self._files = store, tree, root, files

    def invocation(self) -> Invocation:
        declared = next(filter(None, map(self._declared, self._commands())), None)
        if declared:
            return declared
        if self._pytest_sets_up_django or self._uses_pytest_django:
            return Invocation()
        return self._django() or Invocation()

    def with_django_settings(self, found: Invocation) -> Invocation:
        """Give pytest-django the settings that `manage.py` names, where nothing else names any."""
        given = " ".join([*found.env, *found.arguments])
        if not self._manage or self._pytest_sets_up_django or _SETS_UP_DJANGO.search(given):
            return found
        module = _SETTINGS_MODULE.search(self._files.text(self._manage))
        if not module or not self._uses_pytest_django:
            return found
        return replace(found, env={**found.env, "DJANGO_SETTINGS_MODULE": module[1]})

    def _commands(self) -> Iterator[str]:
        """Yield the commands by which the project's task runners may run its tests."""
        files = self._files
        yield "tox"
        for name in _TEST_NAMES:
            yield f"nox -s {name}"
            yield from (
                f"{run} {name}" for file, keys, run in TABLES.values() if name in table(files, file, keys)
            )
            environments = hatch_environments(files)[1]
            yield from (f"hatch run {env}:{name}" for env in ("default", *_TEST_NAMES) if env in environments)
            yield from [f"hatch run {name}:run"] if name in environments else []
            yield f"make {name}"
        if "hatch-test" in hatch_environments(files)[1]:
            yield "hatch test"

    def _declared(self, command: str) -> Invocation | None:
        """Return the recipe's test call. Where it makes several, one run has the tests of them all."""
        calls = leaves(calls_in(command, Call(()), self._files), self._files)
        found = [call for call in (read_call(c, self._files, self._is_own_option) for c in calls) if call]
        if not found:
            return None
        first = replace(found[0], python=None, conda=None)
        if first.runner == "django":
            return first
        plain = Invocation(env=first.env, recipe=first.recipe)
        if first.runner == "unittest":
            return plain if self._has_pytest_tests or any(other != found[0] for other in found) else first
        if any((other.runner, other.folder) != (first.runner, first.folder) for other in found):
            return plain
        exists = self._files.below(first.folder).exists
        arguments = united([call.arguments for call in found], exists)
        # A recipe may test an installed copy, or files that an earlier step makes.
        paths = (path.partition("::")[0] for path in paths_in(arguments, exists))
        return (
            replace(first, arguments=arguments)
            if "--pyargs" in arguments or all(map(exists, paths))
            else plain
        )

    def _is_own_option(self, option: str) -> bool:
        return any(f'"{option}"' in text or f"'{option}'" in text for text in self._conftests)

    def _django(self) -> Invocation | None:
        for script in ("runtests.py", "run_tests.py", "tests/runtests.py"):
            if found := read_call(Call(("python", script)), self._files):
                return found
        if self._manage:
            found = self._through_manage(self._manage)
        elif settings := self._test_settings():
            found = django_invocation(["-m", "django", "test", f"--settings={settings}"])
        else:
            return None
        if not self._has_pytest_tests:
            return found
        # pytest's own kind of tests and fixtures go along, under Django's set-up.
        arguments = ("-p", "no:django", "-o", "addopts=", "-o", "python_files=test*.py *_test.py")
        return replace(found, arguments=arguments)

    def _through_manage(self, manage: str) -> Invocation:
        """Build a `manage.py test` call. Django searches only its folder's packages, so others get labels."""
        folder = folder_of(manage)
        cases = (path for path in self._tests if "TestCase" in self._files.text(path))
        starts = {self._start_of_search(path, folder) for path in cases if not _SAMPLES.search(path)}
        labels = [self._label(start, folder) for start in sorted(starts - {folder})]
        return replace(
            django_invocation(["manage.py", "test", *["."] * bool(labels), *labels]), folder=folder
        )

    def _start_of_search(self, test: str, folder: str) -> str:
        """Return the outermost package around a test file, or `folder` if that lies directly in it."""
        start = folder_of(test)
        if not self._files.exists(join(start, "__init__.py")):
            return start
        while folder not in (start, outer := folder_of(start)) and start:
            if not self._files.exists(join(outer, "__init__.py")):
                return start
            start = outer
        return folder if start else start

    def _label(self, start: str, folder: str) -> str:
        """Return a label. An app in a namespace package needs the dotted name that the settings use."""
        path = posixpath.relpath(f"/{start}", f"/{folder}")
        dotted = path.replace("/", ".")
        settings = (self._files.text(other) for other in self._paths if "settings" in other)
        is_named = "/" in path and any(re.search(rf"[\"']{re.escape(dotted)}\b", text) for text in settings)
        return dotted if is_named else path

    def _test_settings(self) -> str | None:
        """Return the settings module that a reusable app keeps for its tests."""
        named = (
            path for path in self._paths if re.search(r"(^|/)(tests?/(test_)?|test_)settings\.py$", path)
        )
        path = next((path for path in named if "INSTALLED_APPS" in self._files.text(path)), None)
        uses_django = path and any("django.test" in self._files.text(test) for test in self._tests)
        return path.removeprefix("src/")[:-3].replace("/", ".") if path and uses_django else None

    @cached_property
    def _paths(self) -> list[str]:
        """The project's own Python files, the shallowest first."""
        inner = inner_projects(self._store, self._tree, self._root)
        paths = (path for path in self._store.files(self._tree) if path.endswith(".py"))
        own = (p for p in paths if within(self._root, p) and not any(within(other, p) for other in inner))
        return sorted((below(self._root, path) for path in own), key=lambda path: (path.count("/"), path))

    @cached_property
    def _tests(self) -> list[str]:
        return [path for path in self._paths if is_named_as_test(path)]

    @cached_property
    def _conftests(self) -> list[str]:
        return [self._files.text(path) for path in self._paths if posixpath.basename(path) == "conftest.py"]

    @cached_property
    def _manage(self) -> str | None:
        """The project's own `manage.py`. One in a subfolder counts if the tests lie there or use Django."""
        for path in self._paths:
            if posixpath.basename(path) == "manage.py" and not _SAMPLES.search(path):
                own = all(within(folder_of(path), test) for test in self._tests)
                uses_django = own or any("django" in self._files.text(test) for test in self._tests)
                if uses_django and "execute_from_command_line" in self._files.text(path):
                    return path
        return None

    @cached_property
    def _has_pytest_tests(self) -> bool:
        return any(FOR_PYTEST.search(self._files.read(path) or b"") for path in self._tests)

    @cached_property
    def _pytest_sets_up_django(self) -> bool:
        configured = configures_pytest(self._store, self._tree, self._root)
        texts = [*self._conftests, *(map(self._files.text, CONFIGURATIONS) if configured else ())]
        return any(map(_SETS_UP_DJANGO.search, texts))

    @cached_property
    def _uses_pytest_django(self) -> bool:
        texts = (*self._conftests, *map(self._files.text, self._tests)) if self._manage else ()
        return self._has_pytest_tests and any(map(_USES_PYTEST_DJANGO.search, texts))
