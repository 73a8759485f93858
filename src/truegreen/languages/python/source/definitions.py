"""From a test's id to its code: a function, a method that may be inherited, or a doctest."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from truegreen.languages.base import Excerpt
from truegreen.languages.paths import folder_of, join
from truegreen.languages.python.source.parsing import (
    Declaration,
    Function,
    Module,
    assigned_names,
    declarations,
    docstring,
    first_line,
    last_line,
    parse_file,
    statements,
)
from truegreen.workspace import Store, Tree

MAX_HOPS = 12  # through imports and base classes, which may go in circles


@dataclass(frozen=True)
class Definition:
    path: str
    module: Module
    node: ast.stmt  # a declaration, a doctest's docstring, or an assignment that makes a test

    def excerpt(self) -> Excerpt:
        first = first_line(self.node)
        return Excerpt(self.path, first, self.module.text(first, last_line(self.node)).rstrip("\n"))


def find_test(store: Store, tree: Tree, test: str) -> list[Definition]:
    """Several, where the name is defined twice or under a condition."""
    path, _, name = test.partition("::")
    module = parse_file(path, store.read(tree, path))
    if not module or not name:
        return []
    names = name.partition("[")[0].split("::")
    found = _Resolver(store, tree).inside(path, module, module.tree, names, MAX_HOPS)
    tests = [definition for definition in found if not isinstance(definition.node, ast.ClassDef)]
    return tests or list(_doctests(path, module, name))


def _doctests(path: str, module: Module, name: str) -> Iterator[Definition]:
    """Its id is the module's dotted name, then the object's."""
    stem = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    for inner, scope in [("", module.tree), *declarations(module.tree)]:
        doc = docstring(scope)
        if doc and f".{name}".endswith(f".{stem}.{inner}".rstrip(".")) and b">>>" in module.raw(doc):
            yield Definition(path, module, doc)


class _Resolver:
    def __init__(self, store: Store, tree: Tree) -> None:
        self._store, self._tree = store, tree

    def inside(
        self, path: str, module: Module, scope: ast.AST, names: Sequence[str], hops: int
    ) -> list[Definition]:
        """What a chain of names leads to, from a module or a class."""
        if hops == 0 or not names:
            return []
        name, *rest = names
        own = [
            node
            for node in statements(scope)
            if name in ([node.name] if isinstance(node, Declaration) else assigned_names(node))
        ]
        if own and not rest:
            return [Definition(path, module, node) for node in own]
        if own:
            return [] if isinstance(own[-1], Function) else self.inside(path, module, own[-1], rest, hops)
        if isinstance(scope, ast.ClassDef):
            chains = ([*ast.unparse(base).partition("[")[0].split("."), *names] for base in scope.bases)
            found = (self.inside(path, module, module.tree, chain, hops - 1) for chain in chains)
        else:
            found = (self._imported(path, *origin, hops - 1) for origin in _origins(scope, names))
        return next(filter(None, found), [])

    def _imported(self, importer: str, level: int, names: list[str], hops: int) -> list[Definition]:
        folders = [folder_of(importer)]
        while folders[-1]:
            folders.append(folder_of(folders[-1]))
        for folder in folders[level - 1 : level] if level else folders:
            for split in range(len(names) - 1, -1 if level else 0, -1):
                stem = join(folder, "/".join(names[:split]))
                for path in (f"{stem}.py", join(stem, "__init__.py")):
                    if module := parse_file(path, self._store.read(self._tree, path)):
                        return self.inside(path, module, module.tree, names[split:], hops)
        return []


def _origins(scope: ast.AST, names: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """For each import that may bring in a chain's first name: its level, and the whole chain from there."""
    for node in statements(scope):
        if isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            for alias in node.names:
                if alias.name == "*" or names[0] == (alias.asname or alias.name):
                    yield node.level, [*package, names[0] if alias.name == "*" else alias.name, *names[1:]]
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if names[0] == (alias.asname or alias.name.partition(".")[0]):
                    yield 0, [*alias.name.split("."), *names[1:]] if alias.asname else list(names)
