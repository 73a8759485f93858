"""Where a working file differs from its blob on purpose: line endings, and filters that we never run."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from truegreen.workspace.folders import status_of
from truegreen.workspace.git import join_records, split_records
from truegreen.workspace.lfs import Pointer
from truegreen.workspace.repository import Repository

_FILTERS = ("filter", "ident", "working-tree-encoding")
_INDEX_RECORD = re.compile(
    rb"\d+ (\w+) 0\t([^\0]*)\0 +ctime: (\d+):\d+\n +mtime: (\d+):(\d+)\n.*\n.*\n +size: (\d+).*\n"
)


@dataclass(frozen=True)
class Conversion:
    text: bool = False  # git stores LF
    guessed: bool = False  # unless the file looks binary, or was committed with CRLF
    crlf: bool = False  # the project asks for CRLF in every checkout
    filtered: bool = False

    def to_git(self, data: bytes, committed: bytes = b"") -> bytes:
        if not self.text or (self.guessed and (_looks_binary(data) or b"\r\n" in committed)):
            return data
        return data.replace(b"\r\n", b"\n")

    def to_checkout(self, data: bytes) -> bytes:
        if not self.crlf or (self.guessed and (_looks_binary(data) or b"\r" in data)):
            return data
        return with_crlf(data)

    def to_tree(self, data: bytes, committed: bytes) -> bytes:
        """A working file as our trees hold it."""
        return self.to_checkout(data if data == committed else self.to_git(data, committed))


def with_crlf(data: bytes) -> bytes:
    return re.sub(rb"(?<!\r)\n", b"\r\n", data)


def _looks_binary(data: bytes) -> bool:
    return b"\0" in data or data.count(b"\r") != data.count(b"\r\n")


class Conversions:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    def of(self, paths: Collection[str]) -> dict[str, Conversion]:
        """The conversions that the user's attributes and settings ask for. Paths with none are left out."""
        if not paths or not self._repository.is_git:
            return {}
        output = self._repository.git.run("check-attr", "-z", "--stdin", "--all", stdin=join_records(paths))
        fields = split_records(output)
        attributes: dict[str, dict[str, str]] = {path: {} for path in paths} if self._autocrlf else {}
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            attributes.setdefault(path, {})[name] = value
        found = {path: self._conversion(values) for path, values in attributes.items()}
        return {path: each for path, each in found.items() if each.text or each.filtered}

    def _conversion(self, attributes: dict[str, str]) -> Conversion:
        if any(attributes.get(name, "unset") != "unset" for name in _FILTERS):
            return Conversion(filtered=True)
        default = "set" if "eol" in attributes else "auto" if self._autocrlf else "unset"
        text = attributes.get("text", default)
        if text == "unset":
            return Conversion()
        return Conversion(text=True, guessed=text == "auto", crlf=attributes.get("eol") == "crlf")

    @cached_property
    def _autocrlf(self) -> bool:
        value = self._repository.git.ask("config", "core.autocrlf")
        return value is not None and value.lower() not in ("false", "no", "off", "0")

    def is_checkout_of(self, path: str, blob_id: str, blob: bytes) -> bool:
        """Whether the user's filtered file is what this blob checks out as, told without the filter."""
        status = status_of(self._repository.root / path)
        if status is None:
            return False
        if pointer := Pointer.parse(blob):
            return pointer.describes(self._repository.root / path)
        now = (int(status.st_ctime), *divmod(status.st_mtime_ns, 10**9), status.st_size % 2**32)
        return self._index.get(path) == (blob_id, now)

    @cached_property
    def _index(self) -> dict[str, tuple[str, tuple[int, ...]]]:
        """Each file's blob, with the times and size that the file had when git last compared the two."""
        listing = self._repository.git.run("ls-files", "-z", "--stage", "--debug")
        return {
            os.fsdecode(path): (blob.decode(), tuple(map(int, numbers)))
            for blob, path, *numbers in _INDEX_RECORD.findall(listing)
        }
