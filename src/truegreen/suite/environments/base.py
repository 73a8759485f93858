"""The terms that the installers of all languages share."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from truegreen.languages.gaps import Gap
from truegreen.record.codes import Code
from truegreen.sandbox import Mount
from truegreen.workspace import Tree

# The host ends at any of `/\?#`, so an `@` after one of them hides no host.
_CREDENTIALS = re.compile(r"(?<=://)[^/\\?#\s]+@")
_NATIVE = re.compile(
    r"\.([ch](pp|xx|\+\+)?|cc|hh|[it]pp|inl|S|asm|pyx|pxd|pxi|rs|pyf|[fF](90|95)?|mm?|cuh?|zig)(\.in|\.tp)?$"
)


@dataclass(frozen=True)
class Declarations:
    """What one version of a project says that its tests depend on."""

    key: str  # equal for two versions that can share an environment
    direct: Mapping[str, str] = field(default_factory=dict)  # each package's requirement, by its name
    locked: Mapping[str, frozenset[str]] = field(default_factory=dict)  # the lock file's versions
    # Whatever can forge a result or redirect a download: runners, plugins, indexes and URLs, a line each.
    sensitive: tuple[str, ...] = ()
    source: str = ""  # the file that says so, for people
    constraints: Mapping[str, str] = field(default_factory=dict)  # and overrides: they install nothing
    optional: Mapping[str, str] = field(default_factory=dict)  # in groups that are not meant for tests
    imported: frozenset[str] = frozenset()  # those of `direct` that are optional, and that a test imports

    def differences(self, other: Declarations) -> set[str]:
        """The packages that the two versions declare or lock differently."""
        names = {name for each in (self, other) for name in (*each.direct, *each.locked, *each.constraints)}
        imported = self.imported | other.imported
        return {name for name in names if self._of(name, imported) != other._of(name, imported)}

    def _of(self, name: str, imported: Collection[str]) -> tuple[object, ...]:
        """A test that starts to import an optional package changes no declaration."""
        required = self.optional.get(name) if name in imported else None
        return required or self.direct.get(name), self.locked.get(name), self.constraints.get(name)


@dataclass(frozen=True)
class Provision:
    """What the sandbox is given beyond the user's own environment."""

    mounts: tuple[Mount, ...] = ()
    pythons: tuple[tuple[str, str], ...] = ()  # a project's root, with the interpreter that was made for it
    gaps: tuple[Gap, ...] = ()
    origins: tuple[tuple[str, str], ...] = ()  # lines for the receipt's `environment`

    def __add__(self, other: Provision) -> Provision:
        return Provision(
            self.mounts + other.mounts,
            self.pythons + other.pythons,
            self.gaps + other.gaps,
            self.origins + other.origins,
        )


@dataclass(frozen=True)
class Doubt:
    """A reason why the environment cannot speak for a change."""

    code: Code
    message: str
    action: str
    paths: tuple[str, ...]  # `--accept` with these files settles it
    evidence: str = ""


class Installer(Protocol):
    """Makes the environment of one Python project, or of one Node.js workspace."""

    @property
    def tool(self) -> str:
        """The program that installs, for people."""
        ...

    @property
    def has_own(self) -> bool:
        """Whether the user has made an environment for this project."""
        ...

    def declarations(self, tree: Tree) -> Declarations: ...

    def lacking(self, tree: Tree, names: Collection[str] | None) -> list[str]:
        """Which of these packages, or of all, the user's environment does not have as the tree declares."""
        ...

    def clues(self, tree: Tree, missing: Collection[str]) -> tuple[str, ...]:
        """Words by which a failure points at these missing packages. None: any failure may come of them."""
        ...

    def install(self, tree: Tree) -> Provision:
        """Build the tree's environment, or find it in the cache. Raises a SetupError if that fails."""
        ...


def is_native(path: str) -> bool:
    """Whether a file is the source of compiled code."""
    return bool(_NATIVE.search(path))


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)
