"""Read a clone's commits, tell its source from its tests, and make checkouts of it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

COMPILED = (".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".pxd", ".rs")
CODE = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".go", *COMPILED)
TEST = re.compile(
    r"(^|/)(tests?|__tests__|__snapshots__|testdata|spec)/"
    r"|(^|/)(test_[^/]*|tests?|conftest)\.\w+$"
    r"|[._](test|spec|test-d)\.\w+$"
)
# Code that a project neither ships nor tests.
AUXILIARY = re.compile(
    r"^(\.[^/]*|docs?|examples?|samples?|scripts?|tools|bench[^/]*)/"
    r"|^(\.[^/]*|setup\.py|conf\.py|noxfile\.py|[^/]*\.config\.\w+)$"
    r"|\.bench\.\w+$"
)


def is_test(path: str) -> bool:
    return bool(TEST.search(path))


def is_source(path: str) -> bool:
    return PurePosixPath(path).suffix in CODE and not is_test(path) and not AUXILIARY.search(path)


def git(root: Path, *arguments: str) -> str:
    """Run git without the user's configuration, which could add hooks or filters."""
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    done = subprocess.run(
        ["git", "-C", str(root), *identity, *arguments],
        env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_OPTIONAL_LOCKS": "0"},
        capture_output=True,
    )
    if done.returncode:
        raise RuntimeError(f"git {' '.join(arguments)} failed in {root}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)


def paths(root: Path, command: str, *arguments: str) -> list[str]:
    """Run a git command that lists paths."""
    return git(root, command, "-z", *arguments).split("\0")[:-1]


@dataclass(frozen=True)
class Commit:
    clone: Path
    id: str
    parent: str
    subject: str
    changed: tuple[str, ...]


def last_commits(clone: Path, count: int) -> list[Commit]:
    """Find the last first-parent commits that touch source, oldest first."""
    found: list[Commit] = []
    for line in git(clone, "log", "--first-parent", "--format=%H%x00%P%x00%s").split("\n")[:-1]:
        commit, parents, subject = line.split("\0")
        if not parents or len(found) == count:
            break
        parent = parents.split()[0]
        changed = paths(clone, "diff", "--name-only", "--no-renames", parent, commit)
        if any(map(is_source, changed)):
            found.append(Commit(clone, commit, parent, subject, tuple(changed)))
    return found[::-1]


def fresh_clone(clone: Path, commit: str, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    git(target.parent, "clone", "--quiet", "--no-hardlinks", "--no-checkout", str(clone), str(target))
    check_out(clone, commit, target)


def check_out(clone: Path, commit: str, target: Path) -> None:
    """Check out a commit, with those submodules that the clone itself has."""
    git(target, "checkout", "--quiet", "--force", "--detach", commit)
    if not (target / ".gitmodules").exists():
        return
    for entry in paths(target, "config", "--file", ".gitmodules", "--list"):
        key, _, path = entry.partition("\n")
        if key.endswith(".path") and (clone / path / ".git").exists():
            git(target, "config", key.removesuffix(".path") + ".url", str(clone / path))
            git(target, "-c", "protocol.file.allow=always", "submodule", "update", "--init", "--", path)
