"""Finds the failing tests that pass with the user's variables, such as TZ or one that a library reads."""

from __future__ import annotations

import os
from collections.abc import Sequence

from truegreen.errors import SetupError
from truegreen.languages.gaps import Gap
from truegreen.languages.results import TestRequest, selects
from truegreen.settings import Settings
from truegreen.suite.suite import Suite
from truegreen.workspace import Tree
from truegreen.workspace.names import listed
from truegreen.workspace.redaction import secrets_in

_STEER_RUNNERS = ("PYTEST_", "TRUEGREEN_")


def needed_variables(suite: Suite, base: Tree, tests: Sequence[str]) -> dict[str, Gap]:
    """Run failing tests of the base with the user's variables, and name those with which some test passes.

    Only values that cannot be secrets are given, only without a network, and the output is thrown away.
    """
    checkouts = suite.checkouts
    names = _harmless_variables(checkouts.settings)
    if not (tests and names) or checkouts.settings.network or checkouts.sandbox.name == "none":
        return {}
    passing = _passing(suite, base, tests, names)
    if passing:  # a test may pass merely for running without its neighbours
        alone = _passing(suite, base, tests, [])
        passing = [test for test in passing if test not in alone]
    while passing and len(names) > 1:
        halves = names[::2], names[1::2]
        if not (enough := next((h for h in halves if _passing(suite, base, passing, h) == passing), None)):
            break
        names = enough
    gap = Gap(
        f"Before the change, it passes with your {listed(names)}, which the sandbox leaves out.",
        f"Add {listed(names, len(names))} to the `pass_env` setting.",
    )
    return dict.fromkeys(passing, gap)


def _harmless_variables(settings: Settings) -> list[str]:
    """List the variables with plain values. Paths are left out, since the sandbox hides their files."""
    values = {name: settings.variable(name) for name in os.environ if name not in settings.pass_env}
    return sorted(
        name
        for name, value in values.items()
        if value and value.isprintable() and name.isidentifier() and not name.startswith(_STEER_RUNNERS)
        if not value.startswith("/") and not secrets_in(os.fsencode(f"{name}={value}"), lambda _: set())
    )


def _passing(suite: Suite, tree: Tree, tests: Sequence[str], names: Sequence[str]) -> list[str]:
    try:
        run = suite.run_with_variables(tree, TestRequest(select=tuple(tests), repeat=1), names)
    except SetupError:  # a variable keeps the runner from starting
        return []
    green = run.green  # one of `tests` may be a file that did not load
    return [test for test in tests if any(selects(test, passed) for passed in green)]
