"""Packs the history that sandboxed commands may read: the base commit, its ancestors and their tags."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from truegreen.workspace import names
from truegreen.workspace.folders import remove
from truegreen.workspace.git import Git
from truegreen.workspace.objects import Objects
from truegreen.workspace.store import Store

# A larger history takes seconds to pack. It keeps every commit, but the files of the latest alone.
MAX_WHOLE_BYTES = 128 << 20
MAX_WHOLE_COMMITS = 10_000
RECENT_COMMITS = 20
PACKS_KEPT = 12

_UNBORN = b"tree\nauthor truegreen <> 0 +0000\ncommitter truegreen <> 0 +0000\n\nNo commit yet\n"


class Tag(NamedTuple):
    ref: str
    id: str  # of the tag object, or of the commit for a lightweight tag
    commit: str


@dataclass(frozen=True)
class History:
    """Every tree is shown as the base commit, amended, so the log is the same on each side of a change."""

    objects: Path  # a folder of git objects
    base: str | None
    commit: bytes  # HEAD's commit object, whose first line each tree replaces
    branch: str | None
    tags: tuple[Tag, ...] = ()  # of earlier commits
    head_tags: tuple[Tag, ...] = ()
    shallow: frozenset[str] = frozenset()
    whole: bool = True  # false if the files of old commits were left out for their size

    @classmethod
    def pack(cls, store: Store, directory: Path, cache: Path, *, old_contents: bool) -> History:
        """Put the objects into a directory. Without `old_contents`, earlier versions of files stay out."""
        git = store.repository.git
        base, head = store.base_commit, store.head_commit
        branch = git.ask("symbolic-ref", "--quiet", "HEAD")
        directory.mkdir(parents=True, exist_ok=True)
        if base is None:
            return cls(directory, None, _UNBORN, branch)
        tags = _tags(git, f"--merged={base}")
        shallow = _shallow_commits(store)
        key = hashlib.sha256(repr((base, tags, sorted(shallow), old_contents)).encode()).hexdigest()[:32]
        if not (cache / key).exists():
            _build(store, cache / key, base, tags, shallow, old_contents)
        os.utime(cache / key)
        # Linked, so that pruning the cache takes nothing from a command that is running.
        shutil.copytree(cache / key / "objects" / "pack", directory / "pack", copy_function=_link_or_copy)
        whole = not (cache / key / "cut").exists()
        shallow = frozenset((cache / key / "shallow").read_text().split())
        if head and head != base and (released := _tags(git, f"--points-at={head}")):
            # A release's tests may compare its version with its tag, so HEAD then follows the base.
            commit = _with_parent(store.objects.read(head), base)
            return cls(directory, base, commit, branch, tags, released, shallow, whole)
        earlier = tuple(tag for tag in tags if tag.commit != base)
        own = tuple(tag for tag in tags if tag.commit == base)
        return cls(directory, base, store.objects.read(base), branch, earlier, own, shallow, whole)


def _tags(git: Git, selection: str) -> tuple[Tag, ...]:
    listing = git.text(
        "for-each-ref", selection, "--format=%(refname) %(objectname) %(*objectname)", "refs/tags"
    )
    rows = (line.split(" ") for line in listing.split("\n") if line)
    return tuple(Tag(ref, name, peeled or name) for ref, name, peeled in rows)


def _shallow_commits(store: Store) -> frozenset[str]:
    with suppress(FileNotFoundError):
        return frozenset(store.repository.git_path("shallow").read_text().split())
    return frozenset()


def _with_parent(commit: bytes, parent: str) -> bytes:
    return b"tree\nparent %s\nauthor %s" % (parent.encode(), commit.partition(b"\nauthor ")[2])


def _build(
    store: Store, target: Path, base: str, tags: Iterable[Tag], shallow: frozenset[str], old_contents: bool
) -> None:
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _prune(target.parent)
    folder = Path(tempfile.mkdtemp(dir=target.parent))
    try:
        with closing(Objects(folder, store.objects.algorithm)) as objects:
            objects.include(store.objects.directory / "objects")
        git = objects.git
        (folder / "shallow").write_text(_lines(shallow))
        commits = git.text("rev-list", base).split()
        (folder / "shallow").write_text(_lines(shallow.intersection(commits)))
        options = [] if old_contents else ["--filter=blob:none"]
        if len(commits) > MAX_WHOLE_COMMITS or _stored_bytes(store.repository.git) > MAX_WHOLE_BYTES:
            options.append(f"--max-count={RECENT_COMMITS}")
            if len(commits) > RECENT_COMMITS:
                (folder / "cut").touch()
        listed = git.text("rev-list", "--objects", "--no-object-names", "--missing=allow-any", *options, base)
        files = store.trees.walk(store.checkout.stored_tree(base))
        current = (entry.id for path, entry in files if entry.mode.is_blob and not names.is_secret(path))
        wanted = dict.fromkeys([*commits, *(tag.id for tag in tags), *listed.split(), *current])
        (folder / "objects" / "pack").mkdir(exist_ok=True)
        # Without a window, git reuses the deltas that it has and looks for no others.
        pack = ("pack-objects", "--quiet", "--window=0", "--compression=1", "objects/pack/pack")
        git.run(*pack, stdin=_lines(wanted).encode())
        with suppress(OSError):  # another process was first
            folder.rename(target)
    finally:
        remove(folder)


def _stored_bytes(git: Git) -> int:
    counts = dict(line.partition(": ")[::2] for line in git.text("count-objects", "-v").split("\n"))
    return (int(counts["size"]) + int(counts["size-pack"])) << 10


def _lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def _prune(cache: Path) -> None:
    with suppress(OSError):
        for folder in sorted(cache.iterdir(), key=os.path.getmtime)[:-PACKS_KEPT]:
            remove(folder)
