"""Merges a run's changes into the user's working tree: all of them, or none. The index is left alone."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from truegreen.errors import UsageError
from truegreen.workspace import names
from truegreen.workspace.conversions import Conversion, with_crlf
from truegreen.workspace.folders import TEMPORARY, create, open_regular, status_of, temporary_beside
from truegreen.workspace.merging import Conflict, merge
from truegreen.workspace.store import Store
from truegreen.workspace.trees import Entry, Mode, Tree


@dataclass(frozen=True)
class _File:
    data: bytes  # of a link, its target
    bits: int
    owner: tuple[int, int] | None = None


@dataclass(frozen=True)
class _Update:
    path: str
    before: _File | None
    after: _File | None


def apply(store: Store, start: Tree, end: Tree) -> list[str]:
    """Returns the paths that it changed, which leaves out those that already had the change."""
    root = store.repository.root
    try:
        updates = _plan(store, start, end)
        _carry_out(root, updates)
    except OSError as error:
        raise UsageError(
            f"Cannot apply the changes in {root}: {error}", "Nothing was changed. Fix that and apply again."
        ) from None
    _remove_leftovers(store, start, end)
    return [update.path for update in updates]


def _remove_leftovers(store: Store, start: Tree, end: Tree) -> None:
    """Remove the temporary files of an earlier `apply` of these changes, which was killed."""
    root = store.repository.root
    paths = [path for path, _, _ in store.trees.compare(start, end) if not _non_folder_above(root, path)]
    for folder in {Path(folder) for path in paths for folder in ("", *names.parents(path))}:
        for found in (root / folder).glob(TEMPORARY):
            if not any(store.trees.file(tree, (folder / found.name).as_posix()) for tree in (start, end)):
                with suppress(OSError):
                    found.unlink()


def _plan(store: Store, start: Tree, end: Tree) -> list[_Update]:
    root = store.repository.root
    changed = list(store.trees.compare(start, end))
    conversions = store.checkout.conversions.of([path for path, _, _ in changed])
    deleted = {path for path, _, new in changed if new is None}
    updates, conflicts = [], []
    for path, old, new in changed:
        try:
            if new and _is_blocked(root, path, deleted):
                raise Conflict
            before = _read(root, path)
            after = _merge(store, before, old, new, conversions.get(path, Conversion()))
        except Conflict:
            conflicts.append(path)
            continue
        if after != before:
            updates.append(_Update(path, before, after))
    if conflicts:
        raise _refusal(conflicts)
    return updates


def _refusal(paths: Collection[str]) -> UsageError:
    return UsageError(
        f"The run's changes conflict with yours in {names.listed(paths)}. Nothing was changed.",
        "Set your changes there aside and apply again, or merge the run's branch with git.",
    )


def _is_blocked(root: Path, path: str, deleted: set[str]) -> bool:
    """Whether something that stays is in the way: a link or file above the path, or a folder at it."""
    if obstacle := _non_folder_above(root, path):
        return obstacle not in deleted
    if (root / path).is_symlink():
        return False
    inside = (each for each in (root / path).rglob("*") if each.is_symlink() or not each.is_dir())
    return any(each.relative_to(root).as_posix() not in deleted for each in inside)


def _non_folder_above(root: Path, path: str) -> str | None:
    for parent in reversed(list(names.parents(path))):
        if (status := status_of(root / parent)) and not stat.S_ISDIR(status.st_mode):
            return parent
    return None


def _read(root: Path, path: str) -> _File | None:
    status = None if _non_folder_above(root, path) else status_of(root / path)
    if status is None or stat.S_ISDIR(status.st_mode):
        return None
    if stat.S_ISLNK(status.st_mode):
        return _File(os.fsencode(os.readlink(root / path)), Mode.LINK)
    if not stat.S_ISREG(status.st_mode):
        raise Conflict
    with open_regular(root / path) as file:
        return _File(file.read(), status.st_mode, (status.st_uid, status.st_gid))


def _merge(
    store: Store, file: _File | None, old: Entry | None, new: Entry | None, conversion: Conversion
) -> _File | None:
    ours, normalised = None, False
    if file:
        mode, data = store.checkout.mode_of(file.bits, old), file.data
        if mode.is_file:
            data = conversion.to_tree(data, store.objects.read(old.id) if old else b"")
        ours, normalised = Entry(mode, store.objects.write("blob", data)), len(data) < len(file.data)
    merged = merge(store.objects, old, ours, new)
    if merged == ours:
        return file
    if merged is None:
        return None
    data = store.objects.read(merged.id)
    if not (file and ours and ours.mode.is_file and merged.mode.is_file):
        return _File(data, merged.mode)
    bits = file.bits
    if merged.mode is not ours.mode:
        bits = bits | (bits & 0o444) >> 2 if merged.mode is Mode.EXECUTABLE else bits & ~0o111
    return replace(file, data=with_crlf(data) if normalised else data, bits=bits)


def _carry_out(root: Path, updates: list[_Update]) -> None:
    """Everything that needs space is written first. What follows only renames, and is undone on failure."""
    with ExitStack() as cleanup:
        staged = {u.path: _stage(root, u.path, u.after, cleanup) for u in updates if u.after}
        if moved := [update.path for update in updates if _read(root, update.path) != update.before]:
            raise _refusal(moved)
        with ExitStack() as undo:
            for update in sorted(updates, key=lambda update: update.after is not None):
                undo.callback(_restore, root, update, cleanup)
                _put(root / update.path, staged.get(update.path))
            undo.pop_all()
    for update in updates:
        _prune(root, update.path)


def _stage(root: Path, path: str, file: _File, cleanup: ExitStack) -> Path:
    """Write a file's new contents in the nearest folder that exists, under a temporary name."""
    place = _non_folder_above(root, path) or path
    place = next(each for each in (place, *names.parents(place)) if (root / each).parent.is_dir())
    temporary = temporary_beside(root / place)
    cleanup.callback(temporary.unlink, missing_ok=True)
    if stat.S_ISLNK(file.bits):
        os.symlink(file.data, temporary)
    elif file.owner is None:
        with create(temporary, 0o777 if file.bits & 0o100 else 0o666, umask=True) as opened:
            opened.write(file.data)
    else:
        with create(temporary, stat.S_IMODE(file.bits)) as opened:
            opened.write(file.data)
        with suppress(PermissionError):
            os.chown(temporary, *file.owner)
    return temporary


def _put(path: Path, staged: Path | None) -> None:
    if staged is None:
        path.unlink()
        return
    if path.is_dir() and not path.is_symlink():
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    staged.replace(path)


def _restore(root: Path, update: _Update, cleanup: ExitStack) -> None:
    if _read(root, update.path) != update.before:
        staged = _stage(root, update.path, update.before, cleanup) if update.before else None
        _put(root / update.path, staged)
    _prune(root, update.path)


def _prune(root: Path, path: str) -> None:
    """Remove the folders that deleting a file left empty, as git does, but not the one the user stands in."""
    with suppress(OSError):
        for folder in names.parents(path):
            if (root / folder).samefile("."):
                return
            (root / folder).rmdir()
