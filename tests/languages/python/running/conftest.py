from contextlib import closing
from dataclasses import dataclass

import pytest

from tests.support.interpreter import PYTEST, make_interpreter
from tests.support.project import Project, dedent
from truegreen.languages.results import TestRequest
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import open_sandbox
from truegreen.settings import Settings
from truegreen.suite.suite import Suite
from truegreen.workspace import Repository, Store

PLUGINS = ("pytest-xdist", "execnet", "pytest-cov", "coverage", "pytest-rerunfailures")


@dataclass
class Bench:
    """One suite, whose warm servers run any number of small projects."""

    suite: Suite

    @property
    def python(self):
        return self.suite.languages[0]

    def tree(self, files):
        store = self.suite.store
        return store.overlay(store.empty, {path: dedent(text).encode() for path, text in files.items()})

    def run(self, files, **request):
        return self.suite.run(self.tree(files), TestRequest(repeat=1, **request))

    def outcomes(self, files, **request):
        run = self.run(files, **request)
        assert not run.problem, run.output
        assert not run.load_errors
        return {test.partition("::")[2]: result.outcome for test, result in run.results.items()}


def _bench(folder, python, **overrides):
    (folder / "project").mkdir()
    Project(folder / "project").write({"calc.py": ""})
    settings = Settings(python=str(python), home=folder / "home", **overrides)
    with closing(Store(folder / "store", Repository.discover(folder / "project"))) as store:
        checkouts = SandboxedCheckouts(store, open_sandbox(settings.sandbox), settings, folder / "lab")
        with closing(Suite.open(checkouts, store.capture())) as suite:
            yield Bench(suite)


@pytest.fixture(scope="package")
def bench(tmp_path_factory, python):
    environment = {"DATABASE_URL": "set on the host"}
    yield from _bench(tmp_path_factory.mktemp("bench"), python, memory_mb=700, environment=environment)


@pytest.fixture(scope="module")
def with_plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    yield from _bench(folder, make_interpreter(folder / "env", PYTEST + PLUGINS))


@pytest.fixture(scope="module")
def unconfined(tmp_path_factory, python):
    yield from _bench(tmp_path_factory.mktemp("unconfined"), python, sandbox="none")
