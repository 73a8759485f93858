"""Reading, comparing and building git trees in memory. Equal subtrees are never entered."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple, NewType

from truegreen.errors import UsageError
from truegreen.workspace.names import is_safe_name
from truegreen.workspace.objects import Objects

Tree = NewType("Tree", str)

MAX_CACHED_ENTRIES = 400_000  # at most about 100 MB; versions of one folder share their entries


class Mode(IntEnum):
    FILE = 0o100644
    EXECUTABLE = 0o100755
    LINK = 0o120000
    FOLDER = 0o040000
    SUBMODULE = 0o160000

    @classmethod
    def of(cls, bits: int) -> Mode:
        """From a stat's mode, or from git's, which old repositories record with more permission bits."""
        if bits & 0o170000 == 0o100000:
            return cls.EXECUTABLE if bits & 0o100 else cls.FILE
        return cls(bits & 0o170000)

    @property
    def is_file(self) -> bool:
        return self is Mode.FILE or self is Mode.EXECUTABLE

    @property
    def is_blob(self) -> bool:
        return self.is_file or self is Mode.LINK

    @property
    def permissions(self) -> int:
        return self & 0o777


class Entry(NamedTuple):
    mode: Mode
    id: str


class Trees:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.empty = Tree(objects.name("tree", b""))
        self._record = re.compile(rb"(\d+) ([^\0]*)\0(.{%d})" % (len(self.empty) // 2), re.DOTALL)
        self._cache: dict[str, Mapping[str, Entry]] = {}
        self._cached_entries = 0

    def entries(self, tree: str) -> Mapping[str, Entry]:
        """One folder's entries, less any that a crafted commit could use to write outside a checkout."""
        if (entries := self._cache.get(tree)) is None:
            entries = {
                name: Entry(Mode.of(int(mode, 8)), raw_id.hex())
                for mode, raw_name, raw_id in self._record.findall(self.objects.read(tree))
                if is_safe_name(name := os.fsdecode(raw_name))
            }
            self._remember(tree, entries)
        return entries

    def inside(self, entry: Entry | None) -> Mapping[str, Entry]:
        return self.entries(entry.id) if entry and entry.mode is Mode.FOLDER else {}

    def find(self, tree: str, path: str) -> Entry | None:
        entry: Entry | None = Entry(Mode.FOLDER, tree)
        for name in path.split("/") if path else ():
            entry = self.inside(entry).get(name)
        return entry

    def file(self, tree: str, path: str) -> Entry | None:
        return unless_folder(self.find(tree, path))

    def walk(self, tree: str, prefix: str = "") -> Iterator[tuple[str, Entry]]:
        """Everything but folders."""
        for name, entry in self.entries(tree).items():
            if entry.mode is Mode.FOLDER:
                yield from self.walk(entry.id, f"{prefix}{name}/")
            else:
                yield prefix + name, entry

    def compare(self, a: str, b: str) -> Iterator[tuple[str, Entry | None, Entry | None]]:
        """The files that differ, each as both trees have it."""
        for path, old, new in self.differences(Entry(Mode.FOLDER, a), Entry(Mode.FOLDER, b)):
            old, new = unless_folder(old), unless_folder(new)
            if old != new:
                yield path, old, new

    def differences(
        self, old: Entry | None, new: Entry | None, path: str = ""
    ) -> Iterator[tuple[str, Entry | None, Entry | None]]:
        """The entries that differ, folders included."""
        if old == new:
            return
        yield path, old, new
        before, after = self.inside(old), self.inside(new)
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            yield from self.differences(before.get(name), after.get(name), f"{path}/{name}" if path else name)

    def edit(self, tree: str, changes: Mapping[str, Entry | None]) -> Tree:
        """Set or, with None, delete paths. Whatever stands in the way is replaced, and empty folders go."""
        for path in changes:
            if not all(map(is_safe_name, path.split("/"))):
                raise UsageError(f"{path!r} is not a path inside the repository.")
        return self._edit(self.entries(tree), changes) if changes else Tree(tree)

    def _edit(self, before: Mapping[str, Entry], changes: Mapping[str, Entry | None]) -> Tree:
        entries = dict(before)
        deeper: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                deeper[name][rest] = entry
            elif entry and entry.id != self.empty:
                entries[name] = entry
            else:
                entries.pop(name, None)
        for name, inner in deeper.items():
            subtree = self._edit(self.inside(entries.get(name)), inner)
            if subtree != self.empty:
                entries[name] = Entry(Mode.FOLDER, subtree)
            elif not unless_folder(entries.get(name)):
                entries.pop(name, None)
        return self._write(entries)

    def _write(self, entries: Mapping[str, Entry]) -> Tree:
        def order(name: str) -> bytes:
            return os.fsencode(f"{name}/" if entries[name].mode is Mode.FOLDER else name)

        ordered = {name: entries[name] for name in sorted(entries, key=order)}
        records = (
            b"%o %s\0%s" % (entry.mode, os.fsencode(name), bytes.fromhex(entry.id))
            for name, entry in ordered.items()
        )
        tree = Tree(self.objects.write("tree", b"".join(records)))
        self._remember(tree, ordered)
        return tree

    def _remember(self, tree: str, entries: Mapping[str, Entry]) -> None:
        if self._cached_entries > MAX_CACHED_ENTRIES:
            self._cache, self._cached_entries = {}, 0
        if self._cache.setdefault(tree, entries) is entries:
            self._cached_entries += len(entries)


def unless_folder(entry: Entry | None) -> Entry | None:
    return None if entry and entry.mode is Mode.FOLDER else entry
