"""The user's repository, or plain folder: where it is and what its refs say. Nothing here writes to it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from truegreen.errors import SetupError, UsageError
from truegreen.workspace.git import Git, as_text

NOTES_REF = "refs/notes/truegreen"
_CUSTOMARY_DEFAULT_BRANCHES = ("main", "master", "trunk")


@dataclass(frozen=True)
class Repository:
    root: Path
    folder: str = ""  # where the user stands, relative to the root
    is_git: bool = False
    head: str | None = None

    @classmethod
    def discover(cls, start: Path) -> Repository:
        start = Path(os.path.realpath(start))
        if not start.is_dir():
            raise UsageError(f"{start} is not a folder.", "Pass the project's folder with --repo.")
        root = _git_root(start)
        if Path(os.path.realpath(Path.home())).is_relative_to(root or start):
            raise UsageError(
                f"The project's root would be {root or start}, which holds your whole home folder.",
                "Run truegreen in a project's own folder, after `git init` there if need be.",
            )
        if root is None:
            return cls(start)
        head = Git(root).ask("rev-parse", "--verify", "--quiet", "HEAD^{commit}")
        return cls(root, "/".join(start.relative_to(root).parts), True, head)

    @property
    def git(self) -> Git:
        return Git(self.root)

    @cached_property
    def object_format(self) -> str:
        return self.git.text("rev-parse", "--show-object-format") if self.is_git else "sha1"

    def git_path(self, name: str) -> Path:
        """Where a file of `.git` really is, which differs in linked worktrees and submodules."""
        return (self.root / self.git.text("rev-parse", "--git-path", name)).resolve()

    def resolve(self, ref: str) -> str:
        if not self.is_git:
            raise UsageError(f"{self.root} is not a git repository, so {ref!r} names no commit.")
        usable = not ref.startswith("-") and "\0" not in ref
        # Two steps, because a suffix would become part of the pattern in `:/message`.
        found = usable and self.git.ask("rev-parse", "--verify", "--quiet", ref)
        commit = found and self.git.ask("rev-parse", "--verify", "--quiet", f"{found}^{{commit}}")
        if not commit or not commit.isalnum():
            raise UsageError(
                f"{ref!r} names no commit in {self.root}.",
                "Check the name with `git log`. In a shallow clone, fetch that commit first.",
            )
        return commit

    def default_base(self, head: str | None = None) -> str | None:
        """The merge base with the default branch; HEAD on that branch, or where there is none.

        For a `head` that is not checked out, the point where it left that base.
        """
        base = self._base_of_checkout()
        return (self.git.ask("merge-base", base, head) or base) if base and head else base

    def _base_of_checkout(self) -> str | None:
        if self.head is None:
            return None
        branches = self._default_branches()
        if not branches or self.git.ask("symbolic-ref", "--quiet", "HEAD") in branches:
            return self.head
        if base := self.git.ask("merge-base", self.head, *branches):
            return base
        raise UsageError(
            f"HEAD shares no history with {branches[0]}.",
            "Name a base with --base. In a shallow clone, run `git fetch --unshallow`.",
        )

    def _default_branches(self) -> list[str]:
        """The local and remote refs of the default branch. Only refs that exist are considered."""
        listing = self.git.text("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
        targets = dict(line.partition(" ")[::2] for line in listing.split("\n"))
        heads = [ref for ref, target in targets.items() if target and ref.startswith("refs/remotes/")]
        heads.sort(key=lambda ref: ref != "refs/remotes/origin/HEAD")
        if heads:
            remote = targets[heads[0]]
            candidates = [f"refs/heads/{remote.removeprefix(heads[0].removesuffix('HEAD'))}", remote]
        else:
            names = (self.git.ask("config", "init.defaultBranch"), *_CUSTOMARY_DEFAULT_BRANCHES)
            places = ("refs/heads", "refs/remotes/origin")
            candidates = [f"{place}/{name}" for name in names if name for place in places]
        return [ref for ref in candidates if ref in targets]

    def relative(self, path: str | Path) -> str:
        """A path or test selector as the user typed it, relative to the root ("" for the root itself)."""
        file, separator, test = str(path).partition("::")
        full = Path(os.path.normpath(self.root / self.folder / file))
        if not full.is_relative_to(self.root):
            full = Path(os.path.realpath(full))
        if not full.is_relative_to(self.root):
            raise UsageError(f"{file} is outside {self.root}.", "Name a path inside the repository.")
        return "/".join(full.relative_to(self.root).parts) + separator + test

    def read_note(self, commit: str) -> str | None:
        return self.git.ask("notes", f"--ref={NOTES_REF}", "show", self.resolve(commit))


def _git_root(start: Path) -> Path | None:
    git = Git(start)
    found = git.attempt("rev-parse", "--show-toplevel")
    if found.returncode != 0:
        complaint = as_text(found.stderr)
        if "not a git repository (or any" in complaint:
            return None
        if "must be run in a work tree" in complaint:
            raise UsageError(f"{start} has no working tree.", "Run truegreen in a checkout.")
        raise SetupError(f"git cannot open the repository at {start}: {complaint}")
    root = Path(as_text(found.stdout))
    if not start.is_relative_to(root) or not os.path.lexists(root / ".git"):
        raise UsageError(
            f"The git configuration in {start} puts the working tree at {root}.",
            "Run truegreen there, or unset core.worktree.",
        )
    # A folder that the repository around it ignores is a project of its own.
    return None if start != root and git.ask("check-ignore", ".") else root
