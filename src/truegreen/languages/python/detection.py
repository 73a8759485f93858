"""Finds the folders of a repository that are Python projects."""

from __future__ import annotations

import re
from collections.abc import Iterable

from truegreen.languages.base import Project
from truegreen.languages.paths import below, folder_of, join, within
from truegreen.languages.registry import entry_named
from truegreen.workspace import Store, Tree

_ENTRY = entry_named("python")
_TESTS = re.compile(_ENTRY.tests)
_ASIDE = re.compile(r"(^|/)(tests?|docs?|examples?|samples?|demos?)[^/]*/")
# Each file in which pytest can be configured, with the sign that it is.
CONFIGURATIONS = {
    "pytest.ini": b"",
    ".pytest.ini": b"",
    "pytest.toml": b"",
    ".pytest.toml": b"",
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}


def detect(store: Store, tree: Tree) -> list[Project]:
    files = [path for path in store.files(tree) if _ENTRY.shows_in(path)]
    tests = [path for path in files if _TESTS.search(path)]
    declared = {folder_of(path) for path in files if _declares_a_project(store, tree, path)}
    scripts = (path for path in files if path.endswith("/manage.py") and not _ASIDE.search(path))
    sites = {folder_of(path) for path in scripts if b"DJANGO_SETTINGS" in (store.read(tree, path) or b"")}
    if len(sites) > 1 and "manage.py" not in files:  # Django projects side by side, each with its settings
        declared |= sites
    here = store.repository.folder
    roots: list[str] = []
    runs_inner: set[str] = set()
    for root in sorted(declared, key=lambda root: (len(root), root)):
        if within(root, here) or not _in_any(runs_inner, root):
            roots.append(root)
            inner = [other for other in declared if other != root and within(root, other)]
            has_tests = any(within(root, path) and not _in_any(inner, path) for path in tests)
            if has_tests or configures_pytest(store, tree, root):
                runs_inner.add(root)
    if any(not _in_any(roots, path) for path in tests) or (files and not roots):
        roots.insert(0, "")
    return [Project(root, _ENTRY.name) for root in roots]


def inner_projects(store: Store, tree: Tree, root: str) -> list[str]:
    """Folders below a project's root whose tests are not that project's to run."""
    found = (project.root for project in detect(store, tree))
    return [other for other in found if other != root and within(root, other)]


def test_modules(store: Store, tree: Tree, root: str) -> list[str]:
    """The Python files that are, or lie among, a project's tests by custom."""
    own = (path for path in store.files(tree) if path.endswith(".py") and within(root, path))
    return [path for path in own if _TESTS.search(below(root, path))]


def is_named_as_test(path: str) -> bool:
    return bool(re.search(r"(^|/)test[^/]*$|_test\.py$", path))


def configures_pytest(store: Store, tree: Tree, root: str) -> bool:
    contents = ((store.read(tree, join(root, name)), sign) for name, sign in CONFIGURATIONS.items())
    return any(content is not None and sign in content for content, sign in contents)


def is_configuration(path: str) -> bool:
    return path.rpartition("/")[2] in CONFIGURATIONS


def _declares_a_project(store: Store, tree: Tree, path: str) -> bool:
    """Whether a manifest starts a project. A package's `setup.py` or a test folder's requirements do not."""
    folder = folder_of(path)
    if not _ENTRY.declared_by(path):
        return False
    in_package = store.trees.find(tree, join(folder, "__init__.py")) is not None
    aside = re.search(r"(^|/)(tests?|requirements)(/|$)", folder)
    return not folder or not (aside or (in_package and not path.endswith("pyproject.toml")))


def _in_any(folders: Iterable[str], path: str) -> bool:
    return any(within(folder, path) for folder in folders)
