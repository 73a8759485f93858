"""The user's approval to install a project's dependencies with the network on."""

from __future__ import annotations

from collections.abc import Sequence

from truegreen.errors import UsageError
from truegreen.settings import Settings
from truegreen.suite.environments.base import Installer
from truegreen.workspace import Tree
from truegreen.workspace.names import listed

APPROVE = "truegreen approve"
_ACTION = "install the project's dependencies"
_SHOWN = 30  # packages in a question


class Consent:
    """One approval covers a repository's ordinary packages for good.

    Each runner, plugin, index and URL is approved by its exact text, so a changed one is asked about again.
    """

    def __init__(self, settings: Settings, base: Tree, head: Tree) -> None:
        self._mode, self._approvals = settings.install, settings.approvals
        self._base, self._head = base, head
        self._declined = False

    def for_installing(self, installers: Sequence[Installer]) -> bool:
        return not installers or (self._mode != "never" and self._granted(installers, self._mode == "always"))

    def for_changes(self, installers: Sequence[Installer]) -> bool:
        """For the user's own set-up step, which is already trusted with what the base declares."""
        return self._base == self._head or self._granted(installers, trusts_base=True)

    def covers_base(self, installer: Installer) -> bool:
        if self._mode != "ask":
            return self._mode != "never"
        return all(map(self._has, _items(installer, self._base)))

    @property
    def remedy(self) -> str:
        if self._mode == "never":
            return 'Install the dependencies, or set `install` to "ask" so that truegreen may.'
        return f"Run `{self._command}`, and truegreen builds an environment of its own."

    def refusal(self, installers: Sequence[Installer]) -> UsageError:
        items = "\n".join(self._missing(installers, trusts_base=True))
        return UsageError(
            f"The change alters what tests run with, and you have not approved that:\n{items}",
            f"Read it, then run `{self._command}`, with the same --base and --head. "
            "In CI, set TRUEGREEN_INSTALL=anything for this change.",
        )

    @property
    def _command(self) -> str:
        purpose = self._approvals.purpose if self._approvals else "verify"
        return f"{APPROVE} {purpose}"

    def _granted(self, installers: Sequence[Installer], trusts_base: bool) -> bool:
        if self._mode == "anything" or not (missing := self._missing(installers, trusts_base)):
            return True
        if self._declined or not self._approvals:
            return False
        packages = {name for installer in installers for name in installer.declarations(self._head).direct}
        sources = ", ".join(installer.declarations(self._head).source for installer in installers)
        detail = [
            f"Declared in {sources or 'the project'}: {listed(packages, _SHOWN) or 'no packages'}",
            *missing,
        ]
        question = f"Let truegreen {_ACTION} in a sandbox with the network on"
        self._declined = not self._approvals.ask(question, "\n".join(detail), _ACTION, missing)
        return not self._declined

    def _missing(self, installers: Sequence[Installer], trusts_base: bool) -> list[str]:
        old = [item for installer in installers for item in _items(installer, self._base)]
        new = [item for installer in installers for item in _items(installer, self._head)]
        items = [item for item in new if item not in old] if trusts_base else [*new, *old]
        return [item for item in dict.fromkeys(items) if not self._has(item)]

    def _has(self, item: str) -> bool:
        return self._approvals is not None and self._approvals.has(_ACTION, item)


def _items(installer: Installer, tree: Tree) -> list[str]:
    return [f"Installer: {installer.tool}", *installer.declarations(tree).sensitive]
