"""Finds a toolchain on the host, and mounts it in the sandbox."""

from __future__ import annotations

import hashlib
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from truegreen.errors import SetupError
from truegreen.languages.base import Toolchain
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import Command, Mount

DOWNLOADS = Path("/opt/truegreen/downloads")  # where the set-up step keeps the packages that it fetches


def ask_host(
    checkouts: SandboxedCheckouts, argv: Sequence[str], env: Mapping[str, str] | None = None
) -> list[str]:
    """The lines that one of the user's own tools prints; none if it is absent, or if an image is used.

    It runs outside the repository, whose files could make a version manager run them.
    """
    if not checkouts.sandbox.shares_system:
        return []
    try:
        done = subprocess.run(
            argv,
            cwd="/",
            env={**os.environ, **(env or {})},
            input="",
            capture_output=True,
            text=True,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return done.stdout.splitlines() if done.returncode == 0 else []


def shown(paths: Iterable[Path]) -> list[Mount]:
    """Read-only mounts for those paths that exist and that the sandbox would not show anyway."""
    return [Mount(path, path) for path in paths if path.exists() and not path.is_relative_to("/usr")]


def has_downloads(checkouts: SandboxedCheckouts) -> bool:
    return any(mount.target == DOWNLOADS for mount in checkouts.installed)


def checked(checkouts: SandboxedCheckouts, toolchain: Toolchain, argv: Sequence[str], fix: str) -> Toolchain:
    """Run the version command in the sandbox, and return the toolchain with that version."""
    command = Command(
        argv,
        Path("/"),
        toolchain.mounts,
        env=toolchain.env,
        search_path=toolchain.search_path,
        image=checkouts.settings.image or toolchain.image,
    )
    done = checkouts.sandbox.run(command)
    if done.exit_code:
        raise SetupError(f"`{' '.join(argv)}` does not run in the sandbox: {done.output.strip()[-300:]}", fix)
    version = done.output.strip().rpartition("\n")[2]
    return replace(
        toolchain,
        description={argv[0]: version, **toolchain.description},
        fingerprint=digest(version, toolchain.fingerprint, toolchain.env, toolchain.search_path),
    )


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def stamp(paths: Iterable[Path]) -> str:
    """Return a fingerprint that changes when these folders gain or lose entries."""
    return digest([(path, path.stat().st_mtime_ns) for path in paths if path.exists()])
