"""Turns a command's mounts and hidden paths into layers that any back end can stack in order."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from truegreen.sandbox.base import Command, Mount

# The kernel's limit on the links in one path.
_MAX_LINKS = 40


@dataclass(frozen=True)
class Mask:
    """An empty file or folder that covers a hidden one."""

    target: Path
    is_folder: bool


Layer = Mount | Mask


class Layout:
    """The mounts and masks that a command sees, by their real paths inside the sandbox."""

    def __init__(self, command: Command, system: Sequence[Mount] = ()) -> None:
        self._mounts: dict[Path, Mount] = {}
        self._parents: set[Path] = set()
        self._links = {mount.target: mount.source for mount in system if mount.source.is_symlink()}
        writable = {mount.source for mount in command.mounts if mount.writable}
        private = command.offline_only if command.network else ()
        given = [mount for mount in command.mounts if not any(map(mount.target.is_relative_to, private))]
        for mount in [*(mount for mount in system if mount.target not in self._links), *given]:
            if os.path.exists(mount.source) and not _through_planted_link(mount.source, writable):
                self._add(replace(mount, target=self.resolve(mount.target)))
        hidden = [*command.hidden, *(path for path in private if not _is_empty_folder(self.on_host(path)))]
        self._masks = {mask.target: mask for mask in self._find_masks(hidden)}

    @property
    def mounts(self) -> list[Mount]:
        return list(self._mounts.values())

    @property
    def layers(self) -> list[Layer]:
        """The mounts and masks, outer ones first."""
        layers: dict[Path, Layer] = {**self._mounts, **self._masks}
        return sorted(layers.values(), key=lambda layer: len(layer.target.parts))

    def resolve(self, path: Path) -> Path:
        """Follows links as the command would."""
        resolved, pending, links = Path("/"), list(reversed(path.parts)), 0
        while pending:
            part = pending.pop()
            step = resolved.parent if part == ".." else resolved / part
            source = self._links.get(step) or (None if step in self._mounts else self.on_host(step))
            if source and links < _MAX_LINKS and os.path.islink(source):
                pending += reversed(source.readlink().parts)
                links += 1
            else:
                resolved = step
        return resolved

    def on_host(self, path: Path) -> Path | None:
        for folder in (path, *path.parents):
            if mount := self._mounts.get(folder):
                return mount.source / path.relative_to(folder)
        return None

    def _add(self, mount: Mount) -> None:
        if mount.target in self._parents:
            covered = [target for target in self._mounts if target.is_relative_to(mount.target)]
            for target in covered:
                del self._mounts[target]
        self._mounts[mount.target] = mount
        self._parents.update(mount.target.parents)

    def _find_masks(self, hidden: Sequence[Path]) -> Iterator[Mask]:
        paths = {self.resolve(path) for path in hidden}
        for path in paths:
            source = self.on_host(path)
            nearest = next((up for up in path.parents if up in paths or up in self._mounts), None)
            covered = nearest in paths and path not in self._mounts
            if source and os.path.exists(source) and not covered:
                yield Mask(path, source.is_dir())


def mount_points(mounts: Sequence[Mount]) -> Iterator[tuple[Mount, Path]]:
    """Each mount that lies in another, with the place on the host that it covers."""
    sources = {mount.target: mount.source for mount in mounts}
    for mount in mounts:
        if outer := next((folder for folder in mount.target.parents if folder in sources), None):
            yield mount, sources[outer] / mount.target.relative_to(outer)


def _is_empty_folder(path: Path | None) -> bool:
    return path is not None and path.is_dir() and not path.is_symlink() and not os.listdir(path)


def _through_planted_link(source: Path, writable: set[Path]) -> bool:
    """Whether a path follows a link in a writable folder. An earlier command could point that anywhere."""
    top = next((folder for folder in source.parents if folder in writable), None)
    if top is None:
        return False
    return Path(os.path.realpath(source)) != Path(os.path.realpath(top), source.relative_to(top))
