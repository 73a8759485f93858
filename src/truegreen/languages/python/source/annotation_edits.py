"""Decide whether an edit changes type annotations alone, and whether anything can notice it at run time."""

from __future__ import annotations

import ast
import builtins
import re
import typing
from collections import abc
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from truegreen.languages.base import EditKind
from truegreen.languages.python.source.annotations import Site, Typed, edited_functions, names_in, take_apart
from truegreen.languages.python.source.equivalence import same_tree
from truegreen.languages.python.source.parsing import Declaration, Module, parse

# The ways in which a program gets at annotations, and the import hooks that enforce those of a whole package.
_READS_ANNOTATIONS = re.compile(
    rb"__annotat\w+__|\b(get_type_hints|get_annotations|getfullargspec|annotationlib|beartype|typeguard)\b"
    rb"|\.(return_)?annotation\b|\bsignature\(|\bTYPE_CHECKING *= *True|\bmypyc|\bcythonize\b"
)
_IGNORES_ANNOTATIONS = re.compile(
    r"staticmethod|classmethod|property|\w+\.(setter|getter|deleter)|abc\.abstractmethod"
    r"|functools\.(cache|lru_cache|cached_property|total_ordering)|contextlib\.(async)?contextmanager"
    r"|typing(_extensions)?\.(final|override|overload)"
)
_PLAIN_BASES = re.compile(r"abc\.ABC|typing\.Generic|collections\.abc\.\w+")
# Importing one of these fails on some Python that a project may still support.
_NEWER_THAN_3_9 = re.compile(
    r"Buffer|Concatenate|LiteralString|Never|NoDefault|NotRequired|ParamSpec\w*|ReadOnly|Required|Self"
    r"|Type(Alias\w*|Guard|Is|VarTuple)|Unpack|ByteString|[a-z]\w*"
)


class AnnotationEdits:
    def __init__(self, source: Callable[[], Mapping[str, bytes]]) -> None:
        """`source` gives the project's source modules and its packaging, by path."""
        self._load = source

    def classify(self, path: str, old: Module, new: Module) -> EditKind:
        try:
            if not all(same_tree(old, ours, new, theirs) for ours, theirs in edited_functions(old, new)):
                return EditKind.CODE
            if not same_tree(old, take_apart(old, True).code, new, take_apart(new, True).code):
                return EditKind.CODE
            before, after = take_apart(old, False), take_apart(new, False)
        except RecursionError:
            return EditKind.CODE
        rebound = {
            name
            for ours, theirs in ((before.imports, after.imports), (before.guarded, after.guarded))
            for name in ours.keys() | theirs.keys()
            if ours.get(name) != theirs.get(name)
        }
        sites = list(_changed_sites(before, after, rebound))
        inert = (
            same_tree(old, before.code, new, after.code)
            and all(self._import_is_inert(path, name, before, after) for name in rebound)
            and all(self._site_is_inert(typed, site, typed is after) for typed, site in sites)
        )
        return EditKind.TYPES if inert else EditKind.ANNOTATIONS

    def _import_is_inert(self, path: str, name: str, before: Typed, after: Typed) -> bool:
        old, new = before.imports.get(name), after.imports.get(name)
        if old == new:
            return True  # only the guarded import differs, and that never runs
        if not all(map(_is_always_there, filter(None, (old, new)))):
            return False
        return old is None or not self._is_imported_from(path, name)

    def _site_is_inert(self, typed: Typed, site: Site, is_new: bool) -> bool:
        if site.is_local:
            return not site.declares
        if self._has_reader or (is_new and not typed.is_lazy and not _cannot_fail(site.annotation, typed)):
            return False
        owners = site.scopes[-2:] if site.in_signature else site.scopes[-1:]
        return all(self._keeps_to_itself(typed, owner, site.in_signature) for owner in owners)

    def _keeps_to_itself(self, typed: Typed, owner: Declaration, in_signature: bool) -> bool:
        """Tell whether a function or class is never handed to code that could read its annotations."""
        decorators = [typed.full_name(getattr(d, "func", d)) for d in owner.decorator_list]
        if in_signature:  # a dataclass reads the annotations of its fields alone
            decorators = [name for name in decorators if name != "dataclasses.dataclass"]
        if not all(map(_IGNORES_ANNOTATIONS.fullmatch, decorators)):
            return False
        if isinstance(owner, ast.ClassDef) and not _has_plain_bases(typed, owner, set()):
            return False
        is_property = any(re.search(r"property|etter|deleter", name) for name in decorators)
        return is_property or (owner.name != "__call__" and not self._is_passed_on(owner.name))

    @cached_property
    def _source(self) -> Mapping[str, bytes]:
        return self._load()

    @cached_property
    def _has_reader(self) -> bool:
        return any(map(_READS_ANNOTATIONS.search, self._source.values()))

    @cached_property
    def _values(self) -> dict[str, set[str]]:
        return {}

    def _is_passed_on(self, name: str) -> bool:
        for path, content in self._source.items():
            if path.endswith(".py") and name.encode() in content:
                if (module := parse(content)) is None:
                    return True
                if path not in self._values:
                    self._values[path] = set(_used_as_values(module.tree))
                if name in self._values[path]:
                    return True
        return False

    def _is_imported_from(self, path: str, name: str) -> bool:
        """Tell whether another module may take this name from this one."""
        stem = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        home = r"\.+" if path.endswith("__init__.py") else "(?!)"
        taken = rf"from +([\w.]*\b{re.escape(stem)}|{home}) +import +(\([^)]*|.*)(\b{name}\b|\*)"
        pattern = re.compile(rf"{taken}|\b{re.escape(stem)}\.{name}\b".encode())
        return any(pattern.search(content) for content in self._source.values())


def _changed_sites(before: Typed, after: Typed, rebound: set[str]) -> Iterator[tuple[Typed, Site]]:
    """Yield, from both versions, the annotations whose text or meaning differs."""
    for ours, theirs in ((before, after), (after, before)):
        for key, site in ours.sites.items():
            other = theirs.sites.get(key)
            same = other is not None and ast.dump(other.annotation) == ast.dump(site.annotation)
            if (
                not same
                or ours.is_lazy != theirs.is_lazy
                or not rebound.isdisjoint(names_in(site.annotation))
            ):
                yield ours, site


def _is_always_there(origin: str) -> bool:
    """Tell whether an import has no side effect, and works on every Python from 3.9."""
    home, _, name = origin.rpartition(".")
    if origin in ("typing", "__future__.annotations"):
        return True
    module = {"typing": typing, "collections.abc": abc}.get(home)
    return module is not None and name in module.__all__ and not _NEWER_THAN_3_9.fullmatch(name)


def _cannot_fail(annotation: ast.expr, typed: Typed) -> bool:
    """Tell whether evaluating an annotation does nothing, on every Python from 3.9."""
    match annotation:
        case ast.Constant():
            return True
        case ast.Name(name):
            if name in typed.imports:
                return _is_always_there(typed.imports[name])
            return isinstance(getattr(builtins, name, None), type)
        case ast.Subscript(ast.Name("list" | "dict" | "set" | "frozenset" | "tuple" | "type" as name), inner):
            parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            return not typed.bound[name] and all(_cannot_fail(part, typed) for part in parts)
    return False


def _has_plain_bases(typed: Typed, owner: ast.ClassDef, seen: set[str]) -> bool:
    """Tell whether no base class or metaclass can look at the class as it is made."""
    local = {node.name: node for node in typed.code.body if isinstance(node, ast.ClassDef)}
    for base in owner.bases:
        name = typed.full_name(base.value if isinstance(base, ast.Subscript) else base)
        if name in local:
            if name in seen or not _has_plain_bases(typed, local[name], seen | {name}):
                return False
        elif not (_PLAIN_BASES.fullmatch(name) or isinstance(getattr(builtins, name, None), type)):
            return False
    return not owner.keywords


def _used_as_values(tree: ast.AST) -> Iterator[str]:
    """Yield the names that are read for more than a call, an attribute, a type check or an annotation."""
    plain: set[ast.AST] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("isinstance" | "issubclass"), [_, kinds]):
                plain.update(ast.walk(kinds))
            case ast.Call(function) | ast.Attribute(function) | ast.Raise(ast.expr() as function):
                plain.add(function)
            case ast.ExceptHandler(ast.expr() as kinds):
                plain.update(ast.walk(kinds))
            case ast.alias(name, str()):
                yield name  # its other name is not followed
            case ast.FunctionDef(decorator_list=[]) | ast.AsyncFunctionDef(decorator_list=[]):
                # A decorator, or the base of a class with fields, may look into the types that they name.
                parameters = (getattr(part, "annotation", None) for part in ast.iter_child_nodes(node.args))
                plain.update(*map(ast.walk, filter(None, (*parameters, node.returns))))
        if (
            isinstance(node, ast.Name | ast.Attribute)
            and isinstance(node.ctx, ast.Load)
            and node not in plain
        ):
            yield node.id if isinstance(node, ast.Name) else node.attr
