"""Opens the service's own tests, which guard each deploy. If none can run, the heal goes on without them."""

from __future__ import annotations

import re
from contextlib import ExitStack, closing

from truegreen.errors import SetupError
from truegreen.healing.checks.check_process import IMAGE
from truegreen.languages.base import Project, Toolchain
from truegreen.languages.other import Other
from truegreen.languages.registry import LANGUAGES, OTHER
from truegreen.languages.results import TestRequest, TestRun
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.suite.suite import Suite
from truegreen.workspace import Tree


class Untested(Other):
    """Gives a model its files and a shell, and says why no test runs."""

    def __init__(self, checkouts: SandboxedCheckouts, why: str) -> None:
        super().__init__(checkouts, Project("", OTHER, "true"))
        self._why = why

    def toolchain(self) -> Toolchain:
        return Toolchain({}, fingerprint=self._why, image=IMAGE)

    def run_tests(self, tree: Tree, request: TestRequest) -> TestRun:
        return TestRun(tree=tree, problem=self._why)


def service_suite(checkouts: SandboxedCheckouts, tree: Tree) -> Suite:
    # Whatever tests are allowed elsewhere, a model's shell must not reach the service.
    checkouts.settings = checkouts.settings.model_copy(update={"network": False})
    why = "None were found."
    files = checkouts.store.files(tree)
    has_tests = any(re.search(entry.tests, path) for entry in LANGUAGES for path in files)
    if has_tests or checkouts.settings.test_cmd or checkouts.settings.projects:
        try:
            return _working_suite(checkouts, tree)
        except SetupError as error:
            why = f"{error.message} {error.fix}"
    return Suite(checkouts, [Untested(checkouts, why)])


def _working_suite(checkouts: SandboxedCheckouts, tree: Tree) -> Suite:
    with ExitStack() as on_error:
        suite = on_error.enter_context(closing(Suite.open(checkouts, tree)))
        suite.run(tree)  # some faults of a runner show only now
        on_error.pop_all()
    return suite
