"""Finds the reasons why the environment that a change was tested in cannot speak for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from truegreen.languages.paths import within
from truegreen.record.codes import Code
from truegreen.suite.environments.base import Doubt, Installer
from truegreen.suite.environments.choosing import Environments
from truegreen.workspace import Tree
from truegreen.workspace.names import listed


def not_installed(environments: Environments, base: Tree, head: Tree) -> Iterator[Doubt]:
    """Find the dependencies that the change declares anew, and that its tests did not run with."""
    for installer in environments.installers:
        if names := _not_installed(environments, installer, base, head):
            source = installer.declarations(head).source
            yield Doubt(
                Code.DEPENDENCY_NOT_INSTALLED,
                f"The change alters {listed(names)} in {source}, and the tests ran without that dependency.",
                f"Install what the change declares. {environments.remedy}",
                (source.partition(", ")[0],),
            )


def not_tested(environments: Environments, base: Tree, head: Tree) -> list[str]:
    """Find the changed packages of groups and extras that the tests do not need."""
    names: list[str] = []
    for installer in environments.installers if base != head else ():
        old, new = installer.declarations(base), installer.declarations(head)
        names += [
            n for n, line in new.optional.items() if line != old.optional.get(n) and n not in new.direct
        ]
    return names


def new_plugins(environments: Environments) -> Iterator[Doubt]:
    """Find the installed packages that are plugins, although their names did not show it."""
    for installer in environments.pythons:
        built = environments.built.get(installer, {})
        if environments.head not in built or environments.base == environments.head:
            continue
        old, new = (
            installer.plugins(environments.provision(t)) for t in (environments.base, environments.head)
        )
        if built[environments.base] is built[environments.head]:  # the base could not be installed
            before = installer.declarations(environments.base)
            old &= {*before.direct, *before.locked}
        approved = {
            word for line in installer.declarations(environments.head).sensitive for word in line.split()
        }
        if names := sorted(new - old - approved):
            yield Doubt(
                Code.NEW_PLUGIN,
                f"The change brings in {listed(names)}, which pytest or Python loads into every test run.",
                "Such a package could forge a result. See that it is the one you expect.",
                (installer.declarations(environments.head).source.partition(", ")[0],),
            )


def not_rebuilt(
    environments: Environments, base: Tree, head: Tree, changed: Sequence[str]
) -> Iterator[Doubt]:
    """Find the edits to compiled code and to its build files that no test ran.

    `changed` are the edited sources, in projects whose runner does not build them.
    """
    recipes = [path for installer in environments.pythons for path in installer.recipe_changes(base, head)]
    left = [*changed, *recipes]
    errors: list[str] = []
    unmoved: list[str] = []
    for installer in environments.pythons if left else ():
        old, new = (installer.builds(tree, environments.provision(tree)) for tree in (base, head))
        for folder, build in new.items():
            # An optional extension that no longer compiles leaves a build that seems to have worked.
            lost = len(build.compiled) < len(old[folder].compiled) if folder in old else False
            if build.error or lost:
                errors.append(build.error or "The build made fewer extensions than before the change.")
                continue
            # An edit to a build file may well leave the extensions as they were.
            left = [path for path in left if path not in recipes or not within(folder, path)]
            if build.compiled and folder in old and build.compiled_same(old[folder]):
                unmoved.append(folder)
            elif build.compiled:
                left = [path for path in left if not within(folder, path)]
    if unused := [path for path in left if any(within(folder, path) for folder in unmoved)]:
        yield Doubt(
            Code.NOT_COMPILED,
            f"{listed(unused)} changed and the rebuilt extensions did not, so no test ran the new code.",
            "See that the edit is meant to have no effect on this machine's build.",
            tuple(unused),
        )
    if left := [path for path in left if path not in unused]:
        yield Doubt(
            Code.NOT_REBUILT,
            f"{listed(left)} changed and was not rebuilt, so no test ran the new code.",
            "Make the package buildable by `uv build`, or build it in --test-cmd.",
            tuple(left),
            "\n".join(errors),
        )


def _not_installed(environments: Environments, installer: Installer, base: Tree, head: Tree) -> list[str]:
    new = installer.declarations(head)
    changed = installer.declarations(base).differences(new) if base != head else set()
    if not changed:
        return []
    if environments.checkouts.settings.setup or environments.head in environments.built.get(installer, {}):
        # A run installs once, before a model can have declared anything.
        missed = changed & new.differences(installer.declarations(environments.installed_from))
        return sorted(missed & {*new.direct, *new.locked, *new.constraints})
    if not (environments.checkouts.sandbox.shares_system or installer.has_own):
        return sorted(changed)  # the packages are the image's
    return installer.lacking(head, changed)
