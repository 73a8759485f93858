"""Chooses the ignored files that tests get: what a build or a download left, such as `dist/` or data."""

from __future__ import annotations

import os
import posixpath
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from truegreen.workspace import names
from truegreen.workspace.folders import open_regular
from truegreen.workspace.mentions import mentioned
from truegreen.workspace.omissions import Omission, Reason
from truegreen.workspace.redaction import holds_secret
from truegreen.workspace.store import Store
from truegreen.workspace.trees import Entry, Mode, Tree

# Products are copied, so that a build in the sandbox can replace them. A larger file is mounted instead.
MAX_COPIED_FILE_BYTES = 8 << 20
MAX_COPIED_BYTES = 128 << 20
MAX_COPIED_FILES = 10_000
MAX_MOUNTED_FILES = 100
_INSPECTED_BYTES = 64 << 10

_TEST_REPORT = re.compile(rb"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*<testsuites?\b", re.DOTALL)
_PROGRAM_MARKS = (b"\x7fELF", b"\0asm", b"\xcf\xfa\xed\xfe")


@dataclass
class Product:
    """One ignored file or folder."""

    path: str
    entry: Entry | None = None  # of the files that are copied
    files: list[str] = field(default_factory=list)
    mounted: list[str] = field(default_factory=list)
    has_programs: bool = False
    built_ns: int = 0  # when its newest file was written


class Products:
    """With `guarded`, a model or the network may see what tests read, so fewer files qualify."""

    def __init__(self, store: Store, trees: Sequence[Tree], guarded: bool) -> None:
        self.chosen: list[Product] = []
        self.omissions = [each for each in store.omissions() if each.reason is not Reason.IGNORED]
        self._store = store
        self._root = store.repository.root
        self._guarded = guarded
        self._bytes_left = MAX_COPIED_BYTES
        self._files_left = MAX_COPIED_FILES
        self._mounts_left = MAX_MOUNTED_FILES
        ignored = [path for path, reason in store.omissions() if reason is Reason.IGNORED]
        candidates = {path: self._names_for(path) for path in ignored if self._may_be_product(path)}
        words = {word for found in candidates.values() for word in found}
        used = {word for tree in trees for word in mentioned(store.objects, tree, words)}
        for path in ignored:
            if path in candidates and (not candidates[path] or used & candidates[path]):
                self._take(path)
            else:
                self.omissions.append(Omission(path, Reason.IGNORED))

    def _may_be_product(self, path: str) -> bool:
        full = self._root / path
        if not full.is_dir():
            return not names.is_configuration(path) and not names.is_runner_input(path)
        is_cache = names.is_build_folder(full.name, lambda name: os.path.lexists(full / name))
        return not is_cache and not names.is_tool_folder(path) and not names.is_runner_input(path)

    def _names_for(self, path: str) -> set[str]:
        """List the names of which the project must mention one. A file beside its own needs none."""
        folder, name = posixpath.split(path)
        own = {name, posixpath.splitext(name)[0]}
        if self._guarded or name.startswith("."):
            return own
        return own | {posixpath.basename(folder)} if (self._root / path).is_dir() else set()

    def _take(self, path: str) -> None:
        found: dict[str, os.stat_result] = {}
        omitted: list[Omission] = []
        try:
            for file, status in self._walk(path, omitted):
                found[file] = status
                if len(found) > self._files_left:
                    break
            sizes = [status.st_size for status in found.values() if status.st_size <= MAX_COPIED_FILE_BYTES]
            mounts = len(found) - len(sizes)
            if len(found) > self._files_left or sum(sizes) > self._bytes_left or mounts > self._mounts_left:
                self.omissions.append(Omission(path, Reason.TOO_LARGE))
                return
            product = self._read(path, found, omitted)
        except OSError:
            self.omissions.append(Omission(path, Reason.UNREADABLE))
            return
        self._files_left -= len(found)
        self._bytes_left -= sum(sizes)
        self._mounts_left -= mounts
        self.omissions += omitted
        if product.files or product.mounted:
            self.chosen.append(product)
        elif not any(each.path == path for each in omitted):
            self.omissions.append(Omission(path, Reason.IGNORED))

    def _walk(self, path: str, omitted: list[Omission]) -> Iterator[tuple[str, os.stat_result]]:
        full = self._root / path
        status = full.lstat()
        is_folder = stat.S_ISDIR(status.st_mode)
        if names.is_cache(path) or names.is_intermediate(path) or not names.is_safe_name(full.name):
            return
        if names.may_be_private(path) or (self._guarded and names.is_database(path)):
            omitted.append(Omission(path, Reason.SECRET))
        elif names.is_runner_input(path) or (is_folder and _is_installed(full)):
            omitted.append(Omission(path, Reason.IGNORED))
        elif is_folder:
            for name in sorted(os.listdir(full)):
                yield from self._walk(f"{path}/{name}", omitted)
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            yield path, status

    def _read(self, path: str, found: dict[str, os.stat_result], omitted: list[Omission]) -> Product:
        product, entries = Product(path), {}
        for file, status in found.items():
            is_large = status.st_size > MAX_COPIED_FILE_BYTES
            if stat.S_ISLNK(status.st_mode):
                content = os.fsencode(os.readlink(self._root / file))
            else:
                with open_regular(self._root / file) as opened:
                    content = opened.read(_INSPECTED_BYTES if is_large else MAX_COPIED_FILE_BYTES)
            if reason := self._objection(file, content[:_INSPECTED_BYTES]):
                omitted.append(Omission(file, reason))
                continue
            product.has_programs |= content.startswith(_PROGRAM_MARKS) or file.endswith(".jar")
            product.built_ns = max(product.built_ns, status.st_mtime_ns)
            (product.mounted if is_large else product.files).append(file)
            if not is_large:
                entries[file] = Entry(Mode.of(status.st_mode), self._store.objects.write("blob", content))
        trees = self._store.trees
        product.entry = trees.find(trees.edit(trees.empty, entries), path)
        return product

    def _objection(self, path: str, start: bytes) -> Reason | None:
        if _TEST_REPORT.match(start):  # it would be read as this run's
            return Reason.IGNORED
        is_secret = b"\0" not in start and holds_secret(start, is_code=names.is_code(path))
        return Reason.SECRET if is_secret else None


def _is_installed(folder: Path) -> bool:
    return names.is_dependency(folder.name) or names.is_environment(lambda name: (folder / name).exists())
