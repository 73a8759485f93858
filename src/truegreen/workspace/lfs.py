"""Reads Git LFS pointers, and finds their contents in the local store without running git-lfs."""

from __future__ import annotations

import hashlib
import os
import re
from functools import cached_property
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple, cast

from truegreen.workspace.folders import open_regular
from truegreen.workspace.repository import Repository

_POINTER = re.compile(rb"version https://\S+\noid sha256:([0-9a-f]{64})\nsize (\d+)\n")


class Pointer(NamedTuple):
    digest: str
    size: int

    @classmethod
    def parse(cls, blob: bytes) -> Pointer | None:
        found = _POINTER.fullmatch(blob)
        return cls(found[1].decode(), int(found[2])) if found else None

    def describes(self, path: Path) -> bool:
        """Tell whether a file holds exactly the contents that this pointer stands for."""
        try:
            with open_regular(path) as file:
                if os.fstat(file.fileno()).st_size != self.size:
                    return False
                return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest() == self.digest
        except OSError:
            return False


class LfsStore:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    def find(self, pointer: Pointer) -> Path | None:
        """Return the stored file with the pointer's contents, if it has been fetched and is whole."""
        digest = pointer.digest
        path = self._folder / "objects" / digest[:2] / digest[2:4] / digest
        return path if pointer.describes(path) else None

    @cached_property
    def _folder(self) -> Path:
        git = self._repository.git
        common = self._repository.root / git.text("rev-parse", "--git-common-dir")
        return (common / (git.ask("config", "--path", "lfs.storage") or "lfs")).resolve()
