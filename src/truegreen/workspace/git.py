"""Running git so that neither the caller's environment nor a repository's configuration can run anything.

Only plumbing that never converts file contents goes through here, so filters and textconv have no occasion to
run. The remaining routes (hooks, fsmonitor, pagers, lazy fetches) are closed below.
"""

from __future__ import annotations

import codecs
import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from truegreen.errors import SetupError

_OPTIONS = (
    "--no-pager",
    *("-c", "core.fsmonitor="),
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.quotePath=false"),
)
_FIXED = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # for versions of git that do not know the line above
    "GIT_TERMINAL_PROMPT": "0",
}
# These say who the user is and where their settings are. The other GIT_* variables are dropped.
_INHERITED = (
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CEILING_DIRECTORIES",
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
)


@dataclass(frozen=True)
class Git:
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def private(cls, directory: Path, work_tree: Path | None = None) -> Git:
        """Git on a database of ours, with none of the user's configuration."""
        env = {"GIT_DIR": str(directory), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        env |= dict.fromkeys(("GIT_CONFIG_GLOBAL", "HOME", "XDG_CONFIG_HOME"), os.devnull)
        return cls(work_tree, env | {"GIT_WORK_TREE": str(work_tree)}) if work_tree else cls(directory, env)

    def start(self, *arguments: str, stderr: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _INHERITED}
        try:
            return subprocess.Popen(
                ["git", *_OPTIONS, *arguments],
                cwd=self.cwd,
                env={**inherited, **_FIXED, **self.env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                process_group=0,  # Ctrl-C is ours to handle: the journal may still need to read a tree
            )
        except OSError as error:
            if error.filename == "git":
                raise SetupError("git is not installed.", "Install git 2.28 or newer.") from None
            raise SetupError(f"Cannot run git in {self.cwd}: {error.strerror}.") from None

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        with self.start(*arguments, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate(stdin)
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def run(self, *arguments: str, stdin: bytes = b"", allowed: tuple[int, ...] = (0,)) -> bytes:
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode not in allowed:
            raise SetupError(f"git {arguments[0]} failed in {self.cwd}: {as_text(done.stderr)}")
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return as_text(self.run(*arguments, stdin=stdin))

    def ask(self, *arguments: str) -> str | None:
        """The answer, or None where git has none."""
        done = self.attempt(*arguments)
        return as_text(done.stdout) if done.returncode == 0 else None


def as_text(output: bytes) -> str:
    return os.fsdecode(output).removesuffix("\n")


def unquote(name: bytes) -> bytes:
    """In a diff, git puts unusual file names in quotes, with C's escapes."""
    return codecs.decode(name[1:-1], "unicode_escape").encode("latin-1") if name.startswith(b'"') else name


def join_records(records: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{record}\0" for record in records))


def split_records(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
