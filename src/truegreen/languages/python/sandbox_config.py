"""Starts the sandboxes of one Python project, all with the same configuration."""

from __future__ import annotations

import compileall
import os
import secrets
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from truegreen.languages.base import Project
from truegreen.languages.python.connection import Connection
from truegreen.languages.python.toolchain import Runtime
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import Mount
from truegreen.workspace import Copy

INSIDE = Path(__file__).parents[2] / "in_sandbox"
LOGS_KEPT = 10
# As the sandbox sees them.
_OUR_CODE = Path("/opt/truegreen/python")
_BYTECODE = Path("/opt/truegreen/bytecode")
_GUESTS = Path("/opt/truegreen/guests")


@dataclass(frozen=True)
class SandboxConfig:
    checkouts: SandboxedCheckouts
    project: Project
    runtime: Runtime
    arguments: Sequence[str]  # pytest's
    bytecode: Path
    folder: str = ""  # where the tests run, from the project's folder
    program: Sequence[str] = ()  # what follows `python` to start Django's runner
    as_unittest: bool = False  # modules are loaded as unittest loads them

    def start(self, copy: Copy, cleanup: ExitStack, lend: Sequence[Path] = ()) -> tuple[Connection, Path]:
        """A server for tests, and the file for their long output. `lend` goes last on its import path."""
        guests = [Mount(folder, _GUESTS / str(number)) for number, folder in enumerate(lend)]
        lent = [*self.runtime.lent, *(str(guest.target) for guest in guests)]
        log = self._new_log()
        cleanup.callback(_remove_if_empty, log)
        return self._start(copy, [], lent, [Mount(self.bytecode, _BYTECODE), *guests], log), log

    def start_compiler(self, copy: Copy) -> Connection:
        """A server that can write bytecode. Without `site`, no start-up hook of the project's runs in it."""
        return self._start(
            copy,
            ["-S", "-E"],
            [*self.runtime.sites, *self.runtime.lent],
            [Mount(self.bytecode, _BYTECODE, True)],
        )

    def _start(
        self,
        copy: Copy,
        flags: Sequence[str],
        lent: Sequence[str],
        mounts: Sequence[Mount],
        log: Path | None = None,
    ) -> Connection:
        _compile_our_code()
        checkouts, toolchain = self.checkouts, self.runtime.toolchain
        copy.reserve(toolchain.mounts)
        program = [self.runtime.python, "-B", *flags, str(_OUR_CODE / "__main__.py")]
        command = checkouts.command(
            copy,
            toolchain,
            [*program, str(checkouts.root), str(_BYTECODE), *lent],
            folder=self.project.root,
            mounts=[Mount(INSIDE, _OUR_CODE), *mounts],
        )
        return Connection(checkouts.sandbox.start(replace(command, log=log)))

    def _new_log(self) -> Path:
        folder = self.checkouts.settings.home / "logs"
        with suppress(OSError):
            written = [path for path in folder.glob("python-*.log") if path.stat().st_size]
            for path in sorted(written, key=os.path.getmtime)[:-LOGS_KEPT]:
                path.unlink()
        return folder / f"python-{secrets.token_hex(4)}.log"


@cache
def _compile_our_code() -> None:
    """Compile `in_sandbox` now: we never import it ourselves, and the sandbox cannot write bytecode."""
    compileall.compile_dir(INSIDE, quiet=2)


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        if not path.stat().st_size:
            path.unlink()
