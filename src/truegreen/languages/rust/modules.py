"""Finds the file that holds each module of a crate."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from truegreen.languages.paths import folder_of, join
from truegreen.languages.rust.items import items_in
from truegreen.languages.syntax.nodes import field_text

Parse = Callable[[str], Node | None]  # None for a file that is missing


@dataclass(frozen=True)
class ModuleFile:
    names: tuple[str, ...]  # from the crate's root
    path: str
    for_tests: bool


def module_files(root_file: str, parse: Parse) -> list[ModuleFile]:
    found = {root_file: ModuleFile((), root_file, for_tests=False)}
    pending = [(found[root_file], folder_of(root_file))]
    while pending:
        module, folder = pending.pop()
        if root := parse(module.path):
            for inner, its_folder in _declared(root, module, folder, folder_of(module.path), parse):
                if found.setdefault(inner.path, inner) is inner:
                    pending.append((inner, its_folder))
    return list(found.values())


def _declared(
    parent: Node, outer: ModuleFile, folder: str, beside: str, parse: Parse
) -> Iterator[tuple[ModuleFile, str]]:
    """Each module that has a file of its own, with the folder in which its modules lie."""
    for item in items_in(parent):
        if item.node.type != "mod_item":
            continue
        name = field_text(item.node, "name").removeprefix("r#")
        names, for_tests, inner = (*outer.names, name), outer.for_tests or item.for_tests, join(folder, name)
        if item.body:
            yield from _declared(item.body, ModuleFile(names, outer.path, for_tests), inner, inner, parse)
        elif given := re.search(r'#\[path="([^"]+)"\]', item.attribute_text):
            yield ModuleFile(names, path := join(beside, given[1]), for_tests), folder_of(path)
        else:
            paths = [path for path in (f"{inner}.rs", f"{inner}/mod.rs") if parse(path)]
            yield from ((ModuleFile(names, path, for_tests), inner) for path in paths[:1])
