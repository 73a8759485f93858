"""Run a stranger's code under bubblewrap, with the host read-only and the home folder hidden."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

INSTALL_SECONDS = 600
MAX_DATA_BYTES = 4 << 30  # a planted fault can make a loop that allocates for ever
NETWORK_VARIABLES = re.compile(r"(?i)_proxy$|^(uv|pip|npm_config)_|^ssl_cert_|_ca_(bundle|certs)$")


class SetupError(Exception):
    """An environment could not be made, so the plain suite says nothing."""


@dataclass
class Shell:
    """Runs commands in one checkout. Installers may write all of `shared`, and tests only `writable`."""

    checkout: Path
    shared: Path
    writable: dict[Path, Path] = field(default_factory=dict)  # by where each is mounted
    variables: dict[str, str] = field(default_factory=dict)

    def install(self, *command: str | Path, network: bool = True) -> str:
        """Run an installer, and return what it prints."""
        passed = {name: value for name, value in os.environ.items() if NETWORK_VARIABLES.search(name)}
        passed["XDG_CACHE_HOME"] = passed["XDG_DATA_HOME"] = str(self.shared / "downloads")
        passed["npm_config_update_notifier"] = "false"
        passed["npm_config_loglevel"] = "error"
        passed["npm_config_cache"] = str(self.shared / "downloads" / "npm")
        try:
            done = self._run(command, {self.shared: self.shared}, passed, network, INSTALL_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise SetupError(f"{command[0]} took over {INSTALL_SECONDS} s") from error
        if done.returncode:
            raise SetupError(f"{' '.join(map(str, command))}: {(done.stdout + done.stderr)[-1500:]}")
        return done.stdout

    def test(self, *command: str | Path, seconds: float) -> subprocess.CompletedProcess[str]:
        """Run tests, with no network but a private loopback."""
        return self._run(command, {self.checkout: self.checkout} | self.writable, {}, False, seconds)

    def _run(
        self,
        command: Sequence[str | Path],
        writable: Mapping[Path, Path],
        variables: Mapping[str, str],
        network: bool,
        seconds: float,
    ) -> subprocess.CompletedProcess[str]:
        home = Path.home()
        line: list[str | Path] = ["prlimit", f"--data={MAX_DATA_BYTES}", "bwrap", "--unshare-all"]
        line += ["--die-with-parent", "--new-session", "--cap-drop", "ALL", "--ro-bind", "/", "/"]
        line += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--tmpfs", home]
        line += ["--share-net"] if network else ["--tmpfs", "/run"]
        for folder in (*_toolchains(home), self.shared):
            line += ["--ro-bind-try", folder, folder]
        for target, source in writable.items():
            line += ["--bind", source, target]
        # The first Python that an installer finds is the one that runs truegreen.
        basics = {"PATH": f"{sys.base_prefix}/bin:{os.environ['PATH']}", "HOME": str(home), "LANG": "C.UTF-8"}
        return subprocess.run(
            [*line, "--chdir", self.checkout, "--", *command],
            env=basics | dict(variables) | self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )


def find_uv() -> Path:
    found = shutil.which("uv", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    if not found:
        raise SetupError("uv is not on PATH: install it")
    return Path(found).resolve()


def _toolchains(home: Path) -> list[Path]:
    """List the folders of programs that hiding the home folder and /tmp would hide."""
    programs = [Path(sys.base_prefix, "bin"), Path(sys.executable).parent, *map(Path, os.get_exec_path())]
    found = [home / ".rustup", home / ".pyenv", Path(sys.base_prefix), *programs]
    hidden = [path for path in found if home in path.parents or Path("/tmp") in path.parents]
    return sorted(set(hidden))
