"""Read held-out tests from disk, and choose their place in the repository."""

from __future__ import annotations

import hashlib
import os
import posixpath
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from truegreen.errors import UsageError
from truegreen.judge.case import HeldOut
from truegreen.languages.base import FileKind
from truegreen.suite.suite import Suite
from truegreen.workspace import Repository, Tree

MAX_BYTES = 50 << 20


@dataclass(frozen=True)
class HeldOutFiles:
    origin: str  # relative to the repository's root if it lies inside; otherwise absolute
    files: dict[str, bytes]  # by their paths in the repository; otherwise below the origin

    @classmethod
    def read(cls, repository: Repository, given: str | Path) -> HeldOutFiles:
        path = Path(os.path.realpath(repository.root / repository.folder / given))
        inside = path.is_relative_to(repository.root)
        top = repository.root if inside else path if path.is_dir() else path.parent
        try:
            found = _files_under(path) if path.is_dir() else [path]
            if sum(file.stat().st_size for file in found) > MAX_BYTES:
                raise UsageError(
                    f"{given} holds more than {MAX_BYTES >> 20} MB.", "Name the held-out tests alone."
                )
            files = {file.relative_to(top).as_posix(): file.read_bytes() for file in found if file.is_file()}
        except OSError as error:
            raise UsageError(
                f"Cannot read the held-out tests {given}: {error.strerror}.", "Check the path."
            ) from None
        if not files:
            raise UsageError(f"{given} holds no held-out tests.", "Name a test file, or a folder of them.")
        return cls((path.relative_to(top) if inside else path).as_posix(), files)

    @property
    def inside(self) -> bool:
        return not posixpath.isabs(self.origin)

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()

    def placed(self, suite: Suite, head: Tree, by_user: bool) -> HeldOut:
        """Put outside files beside the project's tests, unless their folders mirror the repository's."""
        paths = suite.store.files(head)
        folders = {posixpath.dirname(path) for path in self.files} - {""}
        if self.inside or any(path.startswith(f"{folder}/") for folder in folders for path in paths):
            return HeldOut(self.files, by_user)
        suffixes = {posixpath.splitext(path)[1] for path in self.files}
        alike = [path for path in paths if posixpath.splitext(path)[1] in suffixes]
        homes = Counter(posixpath.dirname(path) for path in alike if is_named_like_a_test(suite, path))
        homes = homes or Counter(
            posixpath.dirname(path) for path in alike if suite.kind(path) is FileKind.TEST
        )
        home = homes.most_common(1)[0][0] if homes else suite.languages[0].project.root
        return HeldOut({posixpath.join(home, path): data for path, data in self.files.items()}, by_user)


def is_named_like_a_test(suite: Suite, path: str) -> bool:
    """Whether a file's name alone marks it as a test, unlike the data and fixtures beside it."""
    root = suite.language_for(path).project.root
    return suite.kind(posixpath.join(root, posixpath.basename(path))) is FileKind.TEST


def _files_under(folder: Path) -> list[Path]:
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        files += [Path(parent, name) for name in names]
    return files
