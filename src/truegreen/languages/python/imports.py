"""Estimates which files import which, from their text. It errs towards too many."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from truegreen.languages.paths import folder_of, join
from truegreen.workspace import Store, Tree
from truegreen.workspace.names import parents

_FROM = re.compile(r"\bfrom[ \t]+(\.*)[ \t]*([\w.]*)[ \t]+import[ \t]*(\([^)]*\)|(?:.*\\\r?\n)*.*)")
_IMPORT = re.compile(r"(?:^|[:;>])[ \t]*import[ \t]+([\w., \t]+)", re.MULTILINE)
# As in `mock.patch("a.b")`, `import_module("a")` or `["python", "scripts/a.py"]`.
_QUOTED = re.compile(r"""["'](?:[\w./-]*/)?(\w[\w.]*)(?::\w+)?["']""")


class Imports:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._named: dict[tuple[str, str], frozenset[str]] = {}  # by path and blob

    def distances(self, tree: Tree, starts: Collection[str], goals: Collection[str]) -> dict[str, int]:
        """Map each of `starts` that may load one of `goals` to the number of imports on the way."""
        modules = _by_name([*(path for path in self._store.files(tree) if path.endswith(".py")), *goals])
        importers: dict[str, list[str]] = defaultdict(list)
        pending, seen = list(starts), set(starts)
        while pending:
            path = pending.pop()
            for loaded in {found for name in self._names(tree, path) for found in modules.get(name, ())}:
                importers[loaded].append(path)
                if loaded not in seen:
                    seen.add(loaded)
                    pending.append(loaded)
        distance, queue = dict.fromkeys(goals, 0), list(goals)
        for path in queue:
            for importer in importers[path]:
                if importer not in distance:
                    distance[importer] = distance[path] + 1
                    queue.append(importer)
        # Django loads apps, URLs, middleware and template tags by its settings, for any test that uses it.
        if any("test" not in goal.rpartition("/")[2] for goal in goals):
            served = (path for path in starts if "django" in self._names(tree, path))
            distance = dict.fromkeys(served, len(queue)) | distance
        return {path: distance[path] for path in starts if path in distance}

    def _names(self, tree: Tree, path: str) -> frozenset[str]:
        entry = self._store.trees.file(tree, path)
        if entry is None:
            return frozenset()
        if (path, entry.id) not in self._named:
            text = self._store.objects.read(entry.id).decode(errors="replace")
            self._named[path, entry.id] = frozenset([*_with_parents(_mentioned(path, text)), *_around(path)])
        return self._named[path, entry.id]


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    """Index files by "/path" and, as any folder may be on the import path, by each dotted suffix."""
    modules = defaultdict(list)
    for path in paths:
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        for name in (f"/{path}", *(".".join(parts[start:]) for start in range(len(parts)))):
            modules[name].append(path)
    return modules


def _mentioned(path: str, text: str) -> Iterator[str]:
    for dots, module, names in _FROM.findall(text):
        package = path.split("/")[: -len(dots)] if dots else []
        base = ".".join(filter(None, [*package, module]))
        yield base
        yield from (f"{base}.{name}".lstrip(".") for name in re.findall(r"\w+", names))
    for names in _IMPORT.findall(text):
        yield from re.findall(r"[\w.]+", names)
    if re.search(r"\bdjango_db\b|\badmin_client\b", text):
        yield "django"
    for name in _QUOTED.findall(text):
        yield from (name, f"{name}.__main__")


def _with_parents(names: Iterable[str]) -> Iterator[str]:
    for name in set(names):
        while name:
            yield name
            name = name.rpartition(".")[0]


def _around(path: str) -> Iterator[str]:
    """Yield the `__init__.py` and `conftest.py` files that are loaded for a file implicitly."""
    for folder in (*parents(path), ""):
        yield f"/{join(folder, '__init__.py')}"
        if "test" in path.removeprefix(folder_of(path)).lower():
            yield f"/{join(folder, 'conftest.py')}"
