"""Locates the project's files, and has them imported in place of any installed version."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from types import FrameType

RUNNER = ("pytest", "_pytest", "pluggy", "unittest", "doctest")
GENERATED_BY_A_BUILD = ("/_version.py", "/version.py", "/__version__.py", *EXTENSION_SUFFIXES)


class Places:
    def __init__(self, root: str, original: str, folders: Sequence[str]) -> None:
        self.root = root.rstrip("/") + "/"
        self.original = original.rstrip("/") + "/"  # differs from the root only where nothing is mounted
        self.cwd = os.getcwd()
        self.folders = [os.path.normpath(self.root + folder) for folder in folders]
        self.libraries = [entry for entry in sys.path if entry.endswith("-packages")]
        self._standard = os.path.dirname(os.__file__) + "/"

    def relative(self, path: object) -> str | None:
        """A project file's path in the repository; None for any other file."""
        return self._below(self.root, str(path))

    def _below(self, root: str, path: str) -> str | None:
        if not (path + "/").startswith(root) or path.startswith(self._standard):
            return None
        inner = path[len(root) :]
        return None if "site-packages/" in inner else inner

    def caller(self) -> FrameType | None:
        """The innermost running frame of project code."""
        frame: FrameType | None = sys._getframe(1)
        while frame and self.relative(frame.f_code.co_filename) is None:
            frame = frame.f_back
        return frame

    def enter(self, lent: Sequence[str]) -> None:
        """Put the copy after the standard library, and before all that is installed."""
        for index, entry in enumerate(sys.path):
            inner = self._below(self.original, entry)
            if inner is not None and os.path.isdir(self.root + inner) and not entry.endswith("-packages"):
                sys.path[index] = os.path.normpath(self.root + inner)
        first = sys.path.index(self.libraries[0]) if self.libraries else len(sys.path)
        sys.path[first:first] = self.folders
        sys.path.extend(lent)
        sys.meta_path.insert(0, RunnerFinder(self))
        sys.meta_path.append(BuiltFinder(self))
        given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        os.environ["PYTHONPATH"] = os.pathsep.join([*given, *self.folders, *lent])

    def add(self, folder: str) -> None:
        """Put the folder that Python would put first before the project's others."""
        if folder not in self.folders[:1]:
            sys.path.insert(sys.path.index(self.folders[0]) if self.folders else 0, folder)
            self.folders.insert(0, folder)

    def shadows(self) -> Iterator[str]:
        """Project files that `python -m pytest` would load in place of the runner."""
        for folder in self.folders:
            for name in RUNNER:
                for path in (f"{folder}/{name}.py", f"{folder}/{name}/__init__.py"):
                    if os.path.exists(path):
                        yield path[len(self.root) :]

    def strays(self, names: Sequence[str]) -> dict[str, str]:
        """The project's modules that were loaded from outside the copy, and from where."""
        found = {}
        for name in names if self.root == self.original else list(sys.modules):
            path = file_of(sys.modules.get(name))
            if not path or self.relative(path) is not None:
                continue
            inner = self._below(self.original, path)
            installed = name in names and name not in RUNNER and path.startswith(tuple(self.libraries))
            if installed or (inner and path.endswith(".py") and os.path.exists(self.root + inner)):
                found[name] = path
        return found


def file_of(module: object) -> str | None:
    """Return a module's file, without triggering the load of a lazy module."""
    try:
        path = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return path if isinstance(path, str) else None


class RunnerFinder:
    """Finds the installed runner, even where a project file has its name."""

    def __init__(self, places: Places) -> None:
        self._places = places

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in RUNNER:
            return None
        return PathFinder.find_spec(name, [entry for entry in sys.path if entry not in self._places.folders])


class BuiltFinder:
    """Finds what only an installed version has: its compiled extensions and its version file."""

    def __init__(self, places: Places) -> None:
        self._places = places

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if not path or self._places.relative(next(iter(path))) is None:
            return None
        package = name.split(".")[:-1]
        spec = PathFinder.find_spec(name, [os.path.join(site, *package) for site in self._places.libraries])
        return spec if spec and spec.origin and spec.origin.endswith(GENERATED_BY_A_BUILD) else None
