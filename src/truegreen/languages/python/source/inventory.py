"""Facts about the files of one tree: what is shipped, what is collected, and which file names which."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from truegreen.languages.base import Project
from truegreen.languages.paths import below, folder_of, join, within
from truegreen.languages.python.source.configuration import PYPROJECT, Configuration
from truegreen.languages.python.source.parsing import assigned_names, parse, statements
from truegreen.languages.python.source.shipping import shipped_names
from truegreen.languages.splicing import lookup
from truegreen.workspace import Store, Tree

_TEXT = re.compile(r"""(["'])([^\s"']{1,200})\1""")


class Inventory:
    """Paths are relative to the project's root."""

    def __init__(self, store: Store, project: Project, tree: Tree) -> None:
        self._store, self._project, self._tree = store, project, tree

    def read(self, path: str) -> bytes:
        return self._store.read(self._tree, join(self._project.root, path)) or b""

    @cached_property
    def files(self) -> set[str]:
        root = self._project.root
        return {below(root, path) for path in self._store.files(self._tree) if within(root, path)}

    @cached_property
    def modules(self) -> list[str]:
        return sorted(path for path in self.files if path.endswith(".py"))

    @cached_property
    def configuration(self) -> Configuration:
        return Configuration.read(self._store, self._project, self._tree)

    @property
    def import_path(self) -> tuple[str, ...]:
        return ("", "src", *self.configuration.pythonpath)

    def is_package(self, folder: str) -> bool:
        return join(folder, "__init__.py") in self.files

    def in_package(self, path: str) -> bool:
        """A folder in `src` needs no `__init__.py` to be one."""
        in_src = re.match(r"src/(?!tests?/)[^/]+/", path)
        return bool(in_src) or any(map(self.is_package, folders_of(path))) or self.ships(folder_of(path))

    def ships(self, path: str) -> bool:
        """Tell whether a file or folder is, or lies in, a top-level one that the packaging names."""
        return any(within(top, path) for top in self.shipped)

    @cached_property
    def shipped(self) -> set[str]:
        """The top-level modules and folders that the packaging names, and that exist."""
        names = shipped_names(self.read) - {"test", "tests", "src"}
        tops = {
            join(folder, below(folder, path).partition("/")[0])
            for path in self.modules
            for folder in ("", "src", "lib")
            if within(folder, path)
        }
        return {top for top in tops if name_of(top).removesuffix(".py").lower() in names}

    def collects(self, path: str) -> bool:
        """Tell whether the runner looks for tests in a file."""
        configuration = self.configuration
        return path in (*configuration.arguments, *configuration.testpaths) or (
            any(matches(path, pattern) for pattern in configuration.python_files) and self.searches(path)
        )

    def searches(self, path: str) -> bool:
        """Tell whether a file lies where the runner looks. It looks everywhere if no test path exists."""
        return not self._searched or any(fnmatchcase(f"{path}/", f"{start}/*") for start in self._searched)

    @cached_property
    def _searched(self) -> list[str]:
        places = {*self.files, *(folder for path in self.modules for folder in folders_of(path))}
        starts = [path for path in self.configuration.testpaths if any(fnmatchcase(p, path) for p in places)]
        named = [join("", word.partition("::")[0]) for word in self.configuration.arguments]
        if not starts or "" in (*self.configuration.testpaths, *named):
            return []
        return [*starts, *places.intersection(named)]

    @cached_property
    def plugins(self) -> set[str]:
        """Modules that the runner loads by name, except where such a plugin is the project's product."""
        shipped = lookup(PYPROJECT.read(self.read(PYPROJECT.name)), "project.entry-points.pytest11")
        products = {str(name).partition(".")[0] for name in shipped.values()} if type(shipped) is dict else ()
        return {
            join(folder, name.replace(".", "/") + suffix)
            for name in (*self.configuration.values("-p"), *self._declared_plugins())
            if name.partition(".")[0] not in products
            for folder in self.import_path
            for suffix in (".py", "/__init__.py")
        }

    def _declared_plugins(self) -> Iterator[str]:
        for path in self.modules:
            content = self.read(path) if name_of(path) == "conftest.py" else b""
            if b"pytest_plugins" in content and (module := parse(content)):
                for statement in statements(module.tree):
                    if "pytest_plugins" in assigned_names(statement):
                        yield from (str(n.value) for n in ast.walk(statement) if isinstance(n, ast.Constant))

    def imported_by(self, importer: str) -> set[str]:
        """Return the project's modules that one of them imports."""
        module = parse(self.read(importer))
        stems: list[str] = []
        for node in ast.walk(module.tree) if module else ():
            if isinstance(node, ast.Import):
                stems += (join(f, a.name.replace(".", "/")) for a in node.names for f in self.import_path)
            elif isinstance(node, ast.ImportFrom):
                starts = [join(importer, "../" * node.level)] if node.level else self.import_path
                homes = [join(start, (node.module or "").replace(".", "/")) for start in starts]
                stems += [*homes, *(join(home, alias.name) for home in homes for alias in node.names)]
        return self.files.intersection(stem + end for stem in stems for end in (".py", "/__init__.py"))

    def names_in(self, modules: Iterable[str]) -> set[str]:
        """Return the parts of every text in these modules that could be a path."""
        texts = (found for path in modules for found in _TEXT.findall(self.read(path).decode("latin-1")))
        return {part for _, text in texts for part in text.split("/")}


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folders_of(path: str) -> Iterator[str]:
    """Yield the folders around a path, the innermost first, without the root."""
    while path := folder_of(path):
        yield path


def matches(path: str, pattern: str) -> bool:
    """Match as pytest does: a pattern with a slash is for the end of the path, any other for the name."""
    return fnmatchcase(f"/{path}", f"*/{pattern}") if "/" in pattern else fnmatchcase(name_of(path), pattern)
