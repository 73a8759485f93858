"""Builds a package of the repository offline, and keeps what the source tree lacks.

That is its metadata, and generated files such as compiled extensions. The package's own modules are never
kept: tests import them from the version that is being judged.
"""

from __future__ import annotations

import filecmp
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from truegreen.errors import SetupError
from truegreen.languages.base import FileKind
from truegreen.languages.paths import below, common_kind, join, within
from truegreen.languages.python.layout import MANIFESTS, read_layout
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import Mount
from truegreen.suite.environments.base import is_native
from truegreen.suite.environments.python.venvs import UV
from truegreen.suite.environments.steps import Steps, failure, made_once
from truegreen.workspace import Tree, names
from truegreen.workspace.folders import open_regular

_OUT = Path("/opt/truegreen/wheel")
_BUILDER = Path("/opt/truegreen/builder")
_COMPILED = re.compile(r"\.(so|pyd|dylib)(\.|$)")
_VERSION_FILE = re.compile(r"(^|/)_*(version|about)_*(\.\w+)?$", re.IGNORECASE)
_VERSION_LINE = re.compile(rb"^\s*_*version\w*\s*(?::.*)?=.*", re.IGNORECASE | re.MULTILINE)
# The build is the change's own code, so it must not be able to add to the harness.
_STEERS_TESTS = re.compile(r"(^|/)(conftest|(site|user)customize|test_[^/]*|[^/]*_test)\.[^/]*$|\.pth$")


class Contents(BaseModel, frozen=True):
    """Paths are the repository's."""

    folders: tuple[str, ...] = ()  # for the import path
    shipped: tuple[str, ...] = ()  # top-level packages and modules
    generated: tuple[str, ...] = ()


@dataclass(frozen=True)
class Build:
    folder: Path = Path()  # holds `metadata/`, and the generated files below `files/`
    contents: Contents = field(default_factory=Contents)
    error: str = ""

    @property
    def compiled(self) -> list[str]:
        return [path for path in self.contents.generated if _COMPILED.search(path)]

    def compiled_same(self, other: Build) -> bool:
        """Tell whether two builds made the same extensions, byte for byte."""
        return self.compiled == other.compiled and all(
            filecmp.cmp(self.folder / "files" / path, other.folder / "files" / path, shallow=False)
            for path in self.compiled
        )


@dataclass(frozen=True)
class Tools:
    """An interpreter that has the package's build requirements."""

    steps: Steps
    venv: Path | None  # one that was made for it, or else
    python: Path | None = None  # the user's own


class Builder:
    """Builds once for the oldest tree, and again for each tree whose changes a build may read."""

    def __init__(
        self,
        checkouts: SandboxedCheckouts,
        folder: str,
        oldest: Tree,
        tools: Callable[[Tree], Sequence[Callable[[], Tools]]],
    ):
        self._checkouts, self._store = checkouts, checkouts.store
        self._folder, self._oldest, self._tools = folder, oldest, tools
        self._builds: dict[object, Build] = {}

    def build(self, tree: Tree) -> Build:
        inputs = () if tree == self._oldest else self._inputs(tree, self.build(self._oldest))
        if inputs not in self._builds:
            self._builds[inputs] = self._first_that_works(tree if inputs else self._oldest, inputs)
        return self._builds[inputs]

    def _inputs(self, tree: Tree, oldest: Build) -> tuple[object, ...]:
        store = self._store
        recipe = b"".join(store.read(tree, join(self._folder, name)) or b"" for name in MANIFESTS)
        generates = bool(oldest.error) or not all(map(_VERSION_FILE.search, oldest.contents.generated))

        def is_input(path: str) -> bool:
            if below(self._folder, path) in MANIFESTS or _VERSION_FILE.search(path) or is_native(path):
                return True
            if common_kind(path) is not FileKind.SOURCE:
                return False
            if path.endswith(".py") and any(within(top, path) for top in oldest.contents.shipped):
                old, new = (_VERSION_LINE.findall(store.read(t, path) or b"") for t in (self._oldest, tree))
                return old != new or (generates and below(self._folder, path).encode() in recipe)
            return generates and not (oldest.error and path.endswith(".py"))

        changed = (change.path for change in store.changes(self._oldest, tree))
        return tuple(
            (p, store.trees.find(tree, p)) for p in changed if within(self._folder, p) and is_input(p)
        )

    def _first_that_works(self, tree: Tree, inputs: object) -> Build:
        error = f"{self._folder or 'The project'} declares no way to be built."
        for find in self._tools(tree):
            try:
                tools = find()
                key = (self._folder, self._oldest, inputs, tools.venv, tools.python)
                made = made_once(self._checkouts, partial(self._make, tree, tools), *key, group="packages")
                return Build(made, Contents.model_validate_json((made / "contents.json").read_bytes()))
            except SetupError as failed:
                error = failed.message
        return Build(error=error)

    def _make(self, tree: Tree, tools: Tools, made: Path) -> None:
        checkouts = self._checkouts
        out = checkouts.new_folder("wheel")
        mounts = [*checkouts.clean_copy(tree), Mount(out, _OUT, True)]
        mounts += [Mount(tools.venv, _BUILDER)] if tools.venv else []
        mounts += [mount for mount in tools.steps.tools.mounts if mount.target.is_relative_to(checkouts.root)]
        argv = [str(UV), "build", "--wheel", "--offline", "--no-config", "--no-build-isolation", "--out-dir"]
        argv += [str(_OUT), "--python", str(tools.python or _BUILDER), "."]
        done = tools.steps.offline(argv, checkouts.root / self._folder, mounts)
        wheels = list(out.glob("*.whl"))
        if done.exit_code or len(wheels) != 1:
            raise failure("Building the project offline", done, "")
        try:
            with open_regular(wheels[0]) as file, zipfile.ZipFile(file) as wheel:
                (made / "contents.json").write_text(self._unpack(tree, wheel, made).model_dump_json())
        except (OSError, zipfile.BadZipFile) as error:
            raise SetupError(f"The wheel that the project built cannot be unpacked: {error}") from None

    def _unpack(self, tree: Tree, wheel: zipfile.ZipFile, made: Path) -> Contents:
        if sum(entry.file_size for entry in wheel.infolist()) > self._checkouts.settings.disk_mb << 20:
            raise OSError("it is larger than `disk_mb`.")
        tops: defaultdict[str, list[str]] = defaultdict(list)
        for name in wheel.namelist():
            if all(map(names.is_safe_name, name.split("/"))):
                tops[name.partition("/")[0]].append(name)
        files = [path for path in self._store.files(tree) if within(self._folder, path)]
        usual = read_layout(self._store, tree, self._folder).folders[0]
        folders, shipped, generated = [], [], []
        for top, members in tops.items():
            if top.endswith(".dist-info"):
                wheel.extractall(made / "metadata", members)
                continue
            folder = _source_folder(files, members)
            if folder is not None:
                folders.append(folder)
                shipped.append(join(folder, top))
            for member in members if folder is not None or _COMPILED.search(top) else ():
                path = join(usual if folder is None else folder, member)
                if self._is_generated(tree, path):
                    (target := made / "files" / path).parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(wheel.read(member))
                    target.chmod(0o755)
                    generated.append(path)
        folders = list(dict.fromkeys(folders or [usual]))
        return Contents(folders=tuple(folders), shipped=tuple(shipped), generated=tuple(generated))

    def _is_generated(self, tree: Tree, path: str) -> bool:
        """A module that was compiled from Python would hide later edits, so its source is run instead."""
        folder, _, name = path.rpartition("/")
        source = join(folder, name.partition(".")[0] + ".py") if _COMPILED.search(name) else path
        exists = any(self._store.trees.find(tree, each) for each in (path, source))
        return not (exists or _STEERS_TESTS.search(path) or names.is_cache(path))


def _source_folder(files: Sequence[str], members: Sequence[str]) -> str | None:
    """The outermost folder of the repository in which some of a wheel's files lie under the same names."""
    endings = tuple(f"/{member}" for member in members)
    found = (
        f"/{path}".removesuffix(ending).lstrip("/")
        for path in files
        if f"/{path}".endswith(endings)
        for ending in endings
        if f"/{path}".endswith(ending)
    )
    return min(found, key=len, default=None)
