"""Sorts the user's files into those to capture, those to lend to the sandbox, and those to leave alone."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from truegreen.errors import UsageError
from truegreen.workspace import names
from truegreen.workspace.git import Git, join_records, split_records
from truegreen.workspace.omissions import Omission, Reason

MAX_FILE_BYTES = 50 << 20
# Beyond these, the folder is a download area or a data set, not a project.
MAX_UNTRACKED_FILES = 100_000
MAX_UNTRACKED_BYTES = 1 << 30


def too_large(path: str) -> str:
    return f"{path} is left out: it is larger than {MAX_FILE_BYTES >> 20} MB."


def ignored_among(git: Git, paths: Collection[str]) -> set[str]:
    if not paths:
        return set()
    # The prefix keeps a name that starts with a colon from being read as pathspec magic.
    questions = join_records(f"./{path}" for path in paths)
    answers = git.run("check-ignore", "-z", "--stdin", "--no-index", stdin=questions, allowed=(0, 1))
    return {path.removeprefix("./") for path in split_records(answers)}


@dataclass
class Survey:
    root: Path
    files: list[str] = field(default_factory=list)  # tracked, or untracked and part of the project
    borrowed: list[str] = field(default_factory=list)  # in no tree, but needed to run the tests
    skipped: list[str] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    _untracked_files: int = 0
    _untracked_bytes: int = 0

    @classmethod
    def take(cls, git: Git, tracked: Collection[str], submodules: Collection[str]) -> Survey:
        """Walks level by level, so that git is asked once a level and ignored folders are never entered."""
        survey = cls(git.cwd)
        tracked_folders = {folder for path in tracked for folder in names.parents(path)}
        level = [""]
        while level:
            found = {path: entry for folder in level for path, entry in survey._list(folder).items()}
            level, unknown = [], []
            for path, entry in found.items():
                is_folder = entry.is_dir(follow_symlinks=False)
                if path in (tracked_folders if is_folder else tracked):
                    (level if is_folder else survey.files).append(path)
                elif path not in submodules and not names.is_cache(path):
                    unknown.append(path)
            ignored = ignored_among(git, unknown)
            level += [path for path in unknown if survey._sort(path, found[path], path in ignored)]
        return survey

    def _list(self, folder: str) -> dict[str, os.DirEntry[str]]:
        prefix = f"{folder}/" if folder else ""
        try:
            with os.scandir(self.root / folder) as entries:
                return {prefix + entry.name: entry for entry in entries if names.is_safe_name(entry.name)}
        except OSError as error:
            self._omit(folder, Reason.UNREADABLE, f"{prefix or './'} is left out: {error.strerror}.")
            return {}

    def _sort(self, path: str, entry: os.DirEntry[str], ignored: bool) -> bool:
        """File one untracked path. True for a folder to go into."""

        def has(name: str) -> bool:
            return os.path.lexists(f"{entry.path}/{name}")

        is_folder = entry.is_dir(follow_symlinks=False)
        if os.path.isdir(entry.path) and (names.is_dependency(path) or names.is_environment(has)):
            self.borrowed.append(path)
        elif ignored:
            if _is_needed(entry, in_package="/" in path and is_folder and has("../__init__.py")):
                self.borrowed.append(path)
                self.skipped.append(
                    f"{path} is left out: git ignores it. The tests still use your copy of it."
                )
            else:
                secret = names.is_credential(path) or (not is_folder and names.is_secret(path))
                self.omissions.append(Omission(path, Reason.SECRET if secret else Reason.IGNORED))
        elif names.is_credential(path) or (not is_folder and names.is_secret(path)):
            self._omit(path, Reason.SECRET, f"{path} is left out: it is untracked and may hold secrets.")
        elif is_folder and has(".git"):
            message = f"{path}/ is left out: it is a repository of its own, and not a submodule."
            self._omit(path, Reason.NESTED_REPOSITORY, message)
        elif is_folder:
            return not names.is_build_cache(entry.name, has)
        elif entry.is_file(follow_symlinks=False) or entry.is_symlink():
            self._add_untracked(path, entry.stat(follow_symlinks=False).st_size)
        return False

    def _omit(self, path: str, reason: Reason, message: str) -> None:
        self.omissions.append(Omission(path, reason))
        self.skipped.append(message)

    def _add_untracked(self, path: str, size: int) -> None:
        if size > MAX_FILE_BYTES:
            self._omit(path, Reason.TOO_LARGE, too_large(path))
            return
        self.files.append(path)
        self._untracked_files += 1
        self._untracked_bytes += size
        if self._untracked_files > MAX_UNTRACKED_FILES or self._untracked_bytes > MAX_UNTRACKED_BYTES:
            raise UsageError(
                f"{self.root} holds more than {MAX_UNTRACKED_FILES:,} untracked files, or more than "
                f"{MAX_UNTRACKED_BYTES >> 20:,} MB of them, such as {path}.",
                "List what is not part of the project in .gitignore, or run in the project's own folder.",
            )


def _is_needed(entry: os.DirEntry[str], in_package: bool) -> bool:
    if entry.is_dir(follow_symlinks=False):
        is_subpackage = in_package and os.path.lexists(f"{entry.path}/__init__.py")
        steers_runner = os.path.lexists(f"{entry.path}/conftest.py")
        return (is_subpackage or names.is_needed_folder(entry.name)) and not steers_runner
    return entry.is_file(follow_symlinks=False) and names.is_needed_file(entry.name)
