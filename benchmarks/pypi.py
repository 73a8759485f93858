"""Source releases from PyPI, as git repositories with an environment to test them in."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

CACHE = platformdirs.user_cache_path("truegreen-benchmarks")
# pip builds a release's metadata as it downloads it. One environment with these spares it one each time.
BACK_ENDS = (
    "pip",
    "setuptools<80",
    "setuptools-scm",
    "wheel",
    "flit-core<4",
    "flit-scm",
    "hatchling",
    "hatch-vcs",
    "poetry-core",
)
# Made by the build, so no part of a change that a person would send.
GENERATED = "*.egg-info/\nPKG-INFO\n__pycache__/\n.pytest_cache/\n"
GIT = (
    "git",
    "-c",
    "user.name=benchmark",
    "-c",
    "user.email=benchmark@example.com",
    "-c",
    "commit.gpgsign=false",
)


@dataclass(frozen=True)
class Checkout:
    root: Path  # a repository with a commit and a tag for each release; the last is checked out
    python: Path  # has pytest, and the project installed editable

    def git(self, *arguments: str) -> str:
        return _run(*GIT, *arguments, cwd=self.root)


def fetch(name: str, version: str, cache: Path = CACHE) -> Path:
    """The folder of an unpacked source release. It is kept for next time, so do not change it."""
    folder = cache / "releases" / f"{name}-{version}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            options = ("--no-deps", "--no-build-isolation", "--no-binary", name, "--dest", scratch)
            _run(_tools(cache), "-m", "pip", "download", *options, f"{name}=={version}")
            (archive,) = Path(scratch).iterdir()
            with tarfile.open(archive) as tar:
                tar.extractall(Path(scratch, "unpacked"), filter="data")
            (top,) = Path(scratch, "unpacked").iterdir()
            top.rename(folder)
    return folder


def checkout(
    name: str, versions: Sequence[str], folder: Path, requires: Sequence[str] = (), cache: Path = CACHE
) -> Checkout:
    """Make `folder`, or reuse it if it was made for the same releases. `requires` is what the tests need."""
    made = Checkout(folder / name, folder / "environment" / "bin" / "python")
    stamp, wanted = folder / "complete", repr((name, list(versions), list(requires)))
    if stamp.exists() and stamp.read_text() == wanted:
        return made
    for part in (made.root, folder / "environment"):
        shutil.rmtree(part, ignore_errors=True)
    made.root.mkdir(parents=True)
    made.git("init", "-q", "-b", "main")
    (made.root / ".git" / "info").mkdir(exist_ok=True)
    (made.root / ".git" / "info" / "exclude").write_text(GENERATED)
    for version in versions:
        _commit(made, fetch(name, version, cache), version)
    venv.create(folder / "environment", symlinks=True)
    _run(_tools(cache), "-m", "pip", "--python", made.python, "install", "pytest", *requires, "-e", made.root)
    stamp.write_text(wanted)
    return made


def _commit(made: Checkout, release: Path, version: str) -> None:
    for path in made.root.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    # New times, or git would take a file of the same size and date for the same file.
    shutil.copytree(release, made.root, dirs_exist_ok=True, copy_function=shutil.copy)
    made.git("add", "--all")
    made.git("commit", "-q", "--allow-empty", "--no-verify", "-m", version)
    made.git("tag", version)


def _tools(cache: Path) -> Path:
    folder = cache / "tools"
    python = folder / "bin" / "python"
    if not (folder / "complete").exists():
        _run(sys.executable, "-m", "venv", "--clear", folder)
        _run(python, "-m", "pip", "install", "--upgrade", *BACK_ENDS)
        (folder / "complete").touch()
    return python


def _run(*command: str | Path, cwd: Path | None = None) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout.strip()
