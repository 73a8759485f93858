"""Runs the commands that install, in a sandbox that holds no file of the project but those given to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from truegreen.errors import SetupError
from truegreen.languages.base import Toolchain
from truegreen.languages.external.caches import build_cache
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import Command, Completed, Ending, Mount
from truegreen.suite.environments.base import without_credentials
from truegreen.suite.environments.network import Access, index_access
from truegreen.text import clip
from truegreen.workspace import remove
from truegreen.workspace.folders import locked

CACHE = Path("/opt/truegreen/cache")  # of downloads, as a step sees it
MAX_OUTPUT = 2000


@dataclass
class Steps:
    checkouts: SandboxedCheckouts
    tools: Toolchain

    @cached_property
    def _access(self) -> Access:
        return index_access(self.checkouts)

    def online(
        self,
        argv: Sequence[str],
        cwd: Path,
        mounts: Sequence[Mount],
        env: Mapping[str, str] | None = None,
        keep_downloads: bool = True,
    ) -> Completed:
        """Run a command with the network. If it may run a package's code, do not `keep_downloads`."""
        access = self._access
        with build_cache(self.checkouts, group="downloads", held=True) as kept:
            cache = Mount(
                kept if keep_downloads else self.checkouts.new_folder("downloads"), CACHE, writable=True
            )
            command = self._command(
                argv, cwd, [*access.mounts, cache, *mounts], {**access.env, **(env or {})}
            )
            return access.masked(self.checkouts.sandbox.run(replace(command, network=True)))

    def offline(
        self, argv: Sequence[str], cwd: Path, mounts: Sequence[Mount], env: Mapping[str, str] | None = None
    ) -> Completed:
        return self.checkouts.sandbox.run(self._command(argv, cwd, mounts, env or {}))

    def _command(
        self, argv: Sequence[str], cwd: Path, mounts: Sequence[Mount], env: Mapping[str, str]
    ) -> Command:
        given = [Mount(path, path) for path in self.checkouts.settings.mounts]
        return Command(
            argv,
            cwd,
            [*given, *self.tools.mounts, *mounts],
            hidden=[self.checkouts.settings.home],
            env={**self.tools.env, **env},
            search_path=self.tools.search_path,
            limits=self.checkouts.limits,
        )


def made_once(
    checkouts: SandboxedCheckouts, make: Callable[[Path], None], *key: object, group: str = "environments"
) -> Path:
    """Return the cached folder that `make` fills. It is kept until `checkouts` closes."""
    folder = checkouts.held.enter_context(build_cache(checkouts, *key, group=group, held=True))
    with locked(folder, wait=True):
        if not (folder / "done").exists():
            remove(folder / "made")
            (folder / "made").mkdir()
            make(folder / "made")
            (folder / "done").touch()
    return folder / "made"


def failure(what: str, done: Completed, fix: str) -> SetupError:
    how = f"ended with code {done.exit_code}" if done.ending is Ending.EXITED else f"ran out of {done.ending}"
    return SetupError(f"{what} {how}:\n{clip(without_credentials(done.output.strip()), MAX_OUTPUT)}", fix)
