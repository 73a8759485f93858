"""Keeps the `.git` folder of one copy. Commands may write to it, so the host's git never opens it."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from truegreen.sandbox.base import Mount
from truegreen.workspace import names
from truegreen.workspace.folders import create, list_folder, remove, signature, status_of
from truegreen.workspace.history import History
from truegreen.workspace.index_file import IndexFile
from truegreen.workspace.objects import compressed
from truegreen.workspace.store import Store
from truegreen.workspace.trees import Entry, Mode, Tree

# Directly in `.git`, which is a mount of its own: a command can then move neither.
_HISTORY = "history"
_CONFIG = "[core]\nrepositoryformatversion = {}\nfilemode = true\nbare = false\n[gc]\nauto = 0\n"
_SHA256 = "[extensions]\nobjectformat = sha256\n"
_FOLDERS = ("hooks", "refs", "refs/heads", "refs/tags")

# A file's bytes, or a function that makes those of an object, which its name fixes.
Content = bytes | Callable[[], bytes]


class GitFolder:
    def __init__(
        self, store: Store, history: History, directory: Path, work_tree: Path, ignored: Sequence[str]
    ) -> None:
        self._store = store
        self._history = history
        self._directory = directory
        self._work_tree = work_tree
        self._stored = store.checkout.stored_tree(history.base)
        self._checked_out = store.tree_of_commit(history.base)
        self._index = IndexFile(store.objects.algorithm)
        self._indexed = store.empty
        self._shown: tuple[Tree, dict[str, Content]] | None = None
        self._written: dict[str, tuple[bytes, Content]] = {}
        self._fixed = self._fixed_files(ignored)
        (directory / _HISTORY).mkdir(parents=True)

    def mounts(self, root: Path) -> list[Mount]:
        return [
            Mount(self._directory, root / ".git", writable=True),
            Mount(self._history.objects, root / ".git" / _HISTORY),
        ]

    def show(self, committed: Tree, on_disk: Tree) -> None:
        """Make a tree HEAD's and the index's, and undo whatever commands have written here."""
        if self._shown is None or self._shown[0] != committed:
            self._shown = committed, self._fixed | self._files_for(committed, on_disk)
        wanted = self._shown[1]
        folders = {*_FOLDERS, *(folder for path in wanted for folder in names.parents(path))}
        kept = set(self._sweep("", wanted, folders))
        for folder in sorted(folders - kept):
            os.mkdir(f"{self._directory}/{folder}")
        self._written = {path: self._written[path] for path in kept - folders}
        for path in wanted.keys() - kept:
            content, full = wanted[path], f"{self._directory}/{path}"
            with create(full, 0o644) as file:
                file.write(content if isinstance(content, bytes) else content())
            self._written[path] = signature(os.lstat(full)), content

    def _sweep(self, prefix: str, wanted: Mapping[str, Content], folders: set[str]) -> Iterator[str]:
        """Remove all that is not as wanted, and yield the paths that remain."""
        for name, status in list_folder(f"{self._directory}/{prefix}").items():
            path = prefix + name
            if path in folders and stat.S_ISDIR(status.st_mode):
                yield path
                yield from self._sweep(f"{path}/", wanted, folders)
            elif path in wanted and self._holds(path, status, wanted[path]):
                yield path
            elif path != _HISTORY:
                remove(f"{self._directory}/{path}")

    def _holds(self, path: str, status: os.stat_result, content: Content) -> bool:
        written, old = self._written.get(path, (None, b""))
        return written == signature(status) and (callable(content) or content == old)

    def _fixed_files(self, ignored: Sequence[str]) -> dict[str, Content]:
        is_sha1 = self._store.objects.algorithm == "sha1"
        patterns = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in ignored)
        texts = {
            "config": _CONFIG.format(0) if is_sha1 else _CONFIG.format(1) + _SHA256,
            "objects/info/alternates": f"../{_HISTORY}\n",
            "packed-refs": "".join(f"{tag.id} {tag.ref}\n" for tag in self._history.tags),
            "info/exclude": "".join(f"/{pattern}\n" for pattern in patterns),
        }
        return {path: os.fsencode(text) for path, text in texts.items()}

    def _files_for(self, shown: Tree, on_disk: Tree) -> dict[str, Content]:
        history, objects, trees = self._history, self._store.objects, self._store.trees
        tree = self._as_git_stores(shown)
        self._update_index(tree, shown, on_disk)
        files: dict[str, Content] = {"index": self._index.content()}

        def add(kind: str, data: bytes) -> str:
            name = objects.name(kind, data)
            files[_loose_path(name)] = partial(compressed, kind, data)
            return name

        changed = trees.differences(Entry(Mode.FOLDER, self._stored), Entry(Mode.FOLDER, tree))
        secrets = (
            trees.file(tree, path) for path in self._store.secret_files(shown)
        )  # the pack may lack them
        for entry in (*(new for _, _, new in changed), *secrets):
            if entry and entry.mode is not Mode.SUBMODULE:
                files[_loose_path(entry.id)] = partial(self._loose, entry)
        head = add("commit", b"tree %s\n%s" % (tree.encode(), history.commit.partition(b"\n")[2]))
        refs = {history.branch or "HEAD": head}
        for tag in history.head_tags:
            if tag.id == tag.commit:
                refs[tag.ref] = head
            else:
                rest = objects.read(tag.id).split(b"\n", 2)[2]
                refs[tag.ref] = add("tag", b"object %s\ntype commit\n%s" % (head.encode(), rest))
        if history.branch:
            refs["HEAD"] = f"ref: {history.branch}"
        if history.shallow:
            is_cut = (
                history.base in history.shallow and f"parent {history.base}".encode() not in history.commit
            )
            refs["shallow"] = "\n".join(sorted(history.shallow | ({head} if is_cut else set())))
        return files | {path: os.fsencode(f"{line}\n") for path, line in refs.items()}

    def _loose(self, entry: Entry) -> bytes:
        return compressed("tree" if entry.mode is Mode.FOLDER else "blob", self._store.objects.read(entry.id))

    def _as_git_stores(self, tree: Tree) -> Tree:
        """Give a tree the base's submodule commits, LFS pointers and line endings again."""
        trees = self._store.trees
        if self._stored == self._checked_out:
            return tree

        def is_submodule(path: str) -> bool:
            entry = trees.find(self._stored, path)
            return entry is not None and entry.mode is Mode.SUBMODULE

        changes = {
            path: new
            for path, _, new in trees.compare(self._checked_out, tree)
            if not any(map(is_submodule, names.parents(path)))
        }
        return trees.edit(self._stored, changes)

    def _update_index(self, tree: Tree, shown: Tree, on_disk: Tree) -> None:
        trees = self._store.trees
        edited = {path for path, _, _ in trees.compare(shown, on_disk)}
        for path, _, entry in trees.compare(self._indexed, tree):
            if entry is None:
                self._index.discard(path)
            else:
                status = None if path in edited else status_of(f"{self._work_tree}/{path}")
                is_converted = tree != shown and trees.find(shown, path) != entry
                self._index.add(path, entry, status, is_converted or names.is_secret(path))
        self._indexed = tree


def _loose_path(name: str) -> str:
    return f"objects/{name[:2]}/{name[2:]}"
