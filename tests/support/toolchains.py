"""The toolchains that slow tests need, and a repository whose build caches last from one test to the next."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import truegreen
from tests.support.project import Project, dedent
from truegreen.api.scratch import scratch_store, scratch_suite
from truegreen.sandbox import open_sandbox
from truegreen.settings import Settings
from truegreen.workspace import Repository

NODE_MODULES = Path(__file__).parents[1] / "languages" / "npm" / "node_modules"


def require(*tools):
    for tool in tools:
        if not (NODE_MODULES.is_dir() if tool == "node_modules" else shutil.which(tool)):
            pytest.skip(f"{tool} is missing; .ci/install/languages.sh installs it")


def lend_node_modules(project, folder=""):
    (project.root / folder).mkdir(parents=True, exist_ok=True)
    (project.root / folder / "node_modules").symlink_to(NODE_MODULES)
    project.write({".gitignore": "node_modules\n"})


def changed(suite, tree, files):
    contents = {path: None if text is None else dedent(text).encode() for path, text in files.items()}
    return suite.store.overlay(tree, contents)


def outcomes(run):
    assert not run.problem, run.output
    return {test: result.outcome.value for test, result in run.results.items()}


@dataclass
class Bench:
    project: Project
    home: Path
    settings: dict = field(default_factory=dict)

    def start_over(self, files):
        """The same folder, with nothing in its last commit but these files."""
        for path in self.project.root.iterdir():
            if path.name not in (".git", ".gitignore", "node_modules"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.project.commit(files)
        return self

    @contextmanager
    def suite(self, **overrides):
        settings = Settings(home=self.home, **self.settings | overrides)
        with scratch_store(self.home, Repository.discover(self.project.root)) as store:
            tree = store.capture()
            with scratch_suite(store, open_sandbox(settings.sandbox), settings, tree) as suite:
                yield suite, tree

    def verify(self, files, **options):
        self.project.write(files)
        return truegreen.verify(self.project.root, **self._options(options))

    def run(self, task, *replies, **options):
        model = self.project.replay(*replies)
        return truegreen.run(
            task, repo=self.project.root, model=model, rigor="quick", **self._options(options)
        )

    def _options(self, given):
        return {"home": self.home, "mutation_time": 0} | self.settings | given


def new_bench(tmp_path_factory, **settings):
    root = tmp_path_factory.mktemp("bench") / "clock"
    root.mkdir()
    # One state directory for all, because Go's build cache takes half a minute to fill.
    return Bench(Project(root), tmp_path_factory.getbasetemp() / "bench-state", settings)
