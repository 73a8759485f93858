"""A service's own tests guard each deploy. But it may have none, and an outage cannot wait for a runner."""

from __future__ import annotations

import re
from contextlib import ExitStack, closing

from truegreen.errors import SetupError
from truegreen.languages.base import Project, Toolchain
from truegreen.languages.lab import Lab
from truegreen.languages.other import Other
from truegreen.languages.registry import LANGUAGES, OTHER
from truegreen.languages.results import TestRequest, TestRun
from truegreen.languages.suite import Suite
from truegreen.live.cell import IMAGE
from truegreen.workspace import Tree


class Untested(Other):
    """Gives a model its files and a shell, and says why no test runs."""

    def __init__(self, lab: Lab, why: str) -> None:
        super().__init__(lab, Project("", OTHER, "true"))
        self._why = why

    def toolchain(self) -> Toolchain:
        return Toolchain({}, fingerprint=self._why, image=IMAGE)

    def run_tests(self, tree: Tree, request: TestRequest) -> TestRun:
        return TestRun(tree=tree, problem=self._why)


def service_suite(lab: Lab, tree: Tree) -> Suite:
    # Whatever tests are allowed elsewhere, a model's shell must not reach the service.
    lab.settings = lab.settings.model_copy(update={"network": False})
    why = "None were found."
    files = lab.store.files(tree)
    has_tests = any(re.search(entry.tests, path) for entry in LANGUAGES for path in files)
    if has_tests or lab.settings.test_cmd or lab.settings.projects:
        try:
            return _working_suite(lab, tree)
        except SetupError as error:
            why = f"{error.message} {error.fix}"
    return Suite(lab, [Untested(lab, why)])


def _working_suite(lab: Lab, tree: Tree) -> Suite:
    with ExitStack() as on_error:
        suite = on_error.enter_context(closing(Suite.open(lab, tree)))
        suite.run(tree)  # some faults of a runner show only now
        on_error.pop_all()
    return suite
