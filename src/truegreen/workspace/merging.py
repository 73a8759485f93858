"""Three-way merges of single files."""

from __future__ import annotations

import tempfile
from pathlib import Path

from truegreen.workspace.objects import Objects
from truegreen.workspace.trees import Entry


class Conflict(Exception):
    """Both sides changed the same thing."""


def merge(objects: Objects, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
    """`ours` with the change from `base` to `theirs` made to it. None is a file that does not exist."""
    if ours in (base, theirs):
        return theirs
    if not (base and ours and theirs and base.mode.is_file and ours.mode.is_file and theirs.mode.is_file):
        raise Conflict
    mode = ours.mode if theirs.mode is base.mode else theirs.mode
    if ours.id in (base.id, theirs.id):
        return Entry(mode, theirs.id)
    if theirs.id == base.id:
        return Entry(mode, ours.id)
    return Entry(mode, _merge_lines(objects, base, ours, theirs))


def _merge_lines(objects: Objects, base: Entry, ours: Entry, theirs: Entry) -> str:
    with tempfile.TemporaryDirectory(dir=objects.directory) as folder:
        sides = {Path(folder, "ours"): ours, Path(folder, "base"): base, Path(folder, "theirs"): theirs}
        for path, entry in sides.items():
            path.write_bytes(objects.read(entry.id))
        done = objects.git.attempt("merge-file", "--stdout", "--quiet", *map(str, sides))
    if done.returncode != 0:  # the number of conflicts, or a binary file
        raise Conflict
    return objects.write("blob", done.stdout)
