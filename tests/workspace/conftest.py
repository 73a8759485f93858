import itertools
from contextlib import ExitStack, closing

import pytest

from tests.support.project import Project
from truegreen.workspace import Copy, Repository, Store


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty folder, for a user who has no git settings."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("EMAIL", raising=False)
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")


@pytest.fixture
def open_store(project, tmp_path):
    numbers = itertools.count()

    def opened(root=project.root, directory=None):
        store = Store(directory or tmp_path / f"store-{next(numbers)}", Repository.discover(root))
        return stack.enter_context(closing(store))

    with ExitStack() as stack:
        yield opened


@pytest.fixture
def check_out(open_store, tmp_path):
    """Gives a store, the tree of the project's files as they are now, and a copy of it."""

    def checked_out():
        store = open_store()
        tree, copy = store.capture(), Copy(store, tmp_path / "copy")
        copy.reset(tree)
        return store, tree, copy

    return checked_out
