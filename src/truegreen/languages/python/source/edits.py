"""Classify an edit to a file of a Python project that is not part of the harness."""

from __future__ import annotations

from truegreen.languages.base import EditKind, FileKind
from truegreen.languages.paths import below, common_edit_kind, join, within
from truegreen.languages.python.source.annotation_edits import AnnotationEdits
from truegreen.languages.python.source.configuration import MANIFESTS
from truegreen.languages.python.source.equivalence import same_code
from truegreen.languages.python.source.inventory import name_of
from truegreen.languages.python.source.kinds import Kinds
from truegreen.languages.python.source.packaging import setup_cfg_edits, setup_py_edits
from truegreen.languages.python.source.parsing import parse

_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")


class Edits:
    def __init__(self, kinds: Kinds, root: str) -> None:
        self._kinds, self._root = kinds, root
        self._newest = kinds.trees[-1]
        self._annotations = AnnotationEdits(self._read_source)

    def classify(self, path: str, before: bytes | None, after: bytes | None) -> set[EditKind] | None:
        """Return None where `same_code` and the rules of all languages decide."""
        if not within(self._root, path):
            return None
        inner, name = below(self._root, path), name_of(path)
        if name.endswith(".pyi") or name == "py.typed":
            return self._of_stub(inner, before, after)
        packaged = any(tree.in_package(inner) for tree in self._kinds.trees)
        if name == "setup.py" and not packaged and before and after:
            return setup_py_edits(before, after)
        if name.endswith(".py"):
            return self._of_module(inner, before, after)
        if packaged:  # there, a file with a tool's name is a template
            is_note = common_edit_kind(inner) in (None, EditKind.DOCS) or name == ".gitignore"
            return None if is_note else {EditKind.CODE}
        if manifest := next((manifest for manifest in MANIFESTS if manifest.is_at(path)), None):
            return manifest.edit_kinds(before, after)
        if name == "setup.cfg":
            return setup_cfg_edits(before, after)
        return {EditKind.TOOLING} if name == "tox.ini" else None

    def _of_module(self, path: str, before: bytes | None, after: bytes | None) -> set[EditKind] | None:
        if before is None or after is None or not ((old := parse(before)) and (new := parse(after))):
            return None
        if same_code(path, before, after):
            return {EditKind.COMMENTS}
        return {self._annotations.classify(path, old, new)}

    def _of_stub(self, path: str, before: bytes | None, after: bytes | None) -> set[EditKind]:
        """Python never runs a stub. A lazy loader reads its imports from the one beside it."""
        if before and after and same_code(path, before, after):
            return {EditKind.COMMENTS}
        module = self._newest.read(path.removesuffix("i"))
        is_read = path.endswith(".pyi") and (b"attach_stub" in module or b".pyi" in module)
        return {EditKind.CODE if is_read else EditKind.TYPES}

    def _read_source(self) -> dict[str, bytes]:
        tree = self._newest
        source = (path for path in tree.modules if self._kinds.of(join(self._root, path)) is FileKind.SOURCE)
        return {path: tree.read(path) for path in (*source, *_PACKAGING)}
