"""Take a module apart into its type annotations, what only they need, and the code that is left."""

from __future__ import annotations

import ast
import copy
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from truegreen.languages.python.source.parsing import Declaration, Function, Module, declarations, docstring

TYPING = ("typing", "typing_extensions")
_MAKES_A_TYPE = ("TypeVar", "ParamSpec", "TypeVarTuple")


@dataclass(frozen=True)
class Site:
    """One annotation."""

    annotation: ast.expr
    scopes: tuple[Declaration, ...]  # around it, the outermost first. A signature lies in its function.
    in_signature: bool
    declares: bool = False  # it has no value, and nothing else in its function binds the name

    @property
    def is_local(self) -> bool:
        """Python neither evaluates nor stores the annotation of a variable in a function."""
        return not self.in_signature and bool(self.scopes) and isinstance(self.scopes[-1], Function)


@dataclass
class Typed:
    code: ast.Module  # without all that follows
    sites: dict[tuple[str, int], Site] = field(default_factory=dict)
    imports: dict[str, str] = field(default_factory=dict)  # top-level names that `code` does not use
    guarded: dict[str, str] = field(default_factory=dict)  # what `if TYPE_CHECKING:` binds, by name
    origins: dict[str, str] = field(default_factory=dict)  # the full name behind every top-level import
    bound: Counter[str] = field(default_factory=Counter)  # how often each name is bound, in any scope

    @property
    def is_lazy(self) -> bool:
        return "__future__.annotations" in self.origins.values()

    def full_name(self, node: ast.expr) -> str:
        first, dot, rest = ast.unparse(node).partition(".")
        return self.origins.get(first, first) + dot + rest


@lru_cache(maxsize=8)
def take_apart(module: Module, all_typing: bool) -> Typed:
    """With `all_typing`, also remove typing that runs: casts, overloads, aliases and any import."""
    typed = Typed(module.own_tree())
    typed.bound.update(name for node in ast.walk(typed.code) for name in _binds(node))
    for statement in typed.code.body:
        typed.origins |= _imported(statement)
    _Stripper(typed, all_typing).visit(typed.code)
    used = _names_in_code(typed.code)
    in_types = {name for site in typed.sites.values() for name in names_in(site.annotation) if all_typing}
    body: list[ast.stmt] = []
    at_top = True
    for statement in typed.code.body:
        names = _imported(statement)
        at_top = at_top and (bool(names) or statement is docstring(typed.code))
        for name, origin in names.items():
            is_spare = name not in used and name != "*" and typed.bound[name] == 1 and (at_top or all_typing)
            if is_spare and (name in in_types or _is_for_types(origin)):
                typed.imports[name] = origin
            else:  # one statement for each name, so that a name can join or leave a line of imports
                body.append(ast.Import([ast.alias(origin, name)]))
        body += [] if names else [statement]
    typed.code.body = body
    return typed


def edited_functions(old: Module, new: Module) -> Iterator[tuple[ast.Module, ast.Module]]:
    """Yield both forms of edited functions without their annotations: a quick way to find changed code."""
    forms: dict[str, list[tuple[int, bytes, Function]]] = defaultdict(list)
    for side, module in enumerate((old, new)):
        for name, node in declarations(module.tree):
            if isinstance(node, Function):
                forms[name].append((side, module.raw(node), node))
    for versions in forms.values():
        sides, texts, nodes = zip(*versions, strict=True)
        # Only the whole module shows whether a name is typing's.
        if (
            sides == (0, 1)
            and texts[0] != texts[1]
            and not re.search(rb"cast|overload|Type", b"".join(texts))
        ):
            before, after = (Typed(ast.Module([copy.deepcopy(node)], [])) for node in nodes)
            for typed in (before, after):
                _Stripper(typed, all_typing=False).visit(typed.code)
            yield before.code, after.code


def names_in(annotation: ast.AST) -> set[str]:
    """Return the names that an annotation uses, within quotes too."""
    found = set()
    for node in ast.walk(annotation):
        if isinstance(node, ast.Name):
            found.add(node.id)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.update("".join(c if c.isalnum() or c == "_" else " " for c in node.value).split())
    return found


class _Stripper(ast.NodeTransformer):
    def __init__(self, typed: Typed, all_typing: bool) -> None:
        self._typed, self._all_typing = typed, all_typing
        self._scopes: tuple[Declaration, ...] = ()
        self._seen: Counter[str] = Counter()

    def visit_FunctionDef(self, node: Function) -> ast.AST | None:
        if self._all_typing and any(
            self._is_typing(decorator, "overload") for decorator in node.decorator_list
        ):
            return None
        self._scopes += (node,)
        for argument in ast.iter_child_nodes(node.args):
            if isinstance(argument, ast.arg):
                self._note(argument.arg, argument.annotation, in_signature=True)
                argument.annotation = None
        self._note("return", node.returns, in_signature=True)
        node.returns = None
        self.generic_visit(node)
        self._scopes = self._scopes[:-1]
        return node

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST | None:
        return self.visit_FunctionDef(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self._scopes += (node,)
        self.generic_visit(node)
        self._scopes = self._scopes[:-1]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        name, scope = ast.unparse(node.target), self._scopes[-1] if self._scopes else None
        if self._all_typing and node.value is not None and self._is_typing(node.annotation, "TypeAlias"):
            return None
        if node.value is not None:
            self._note(name, node.annotation)
            return ast.Assign([node.target], self.visit(node.value))
        if not isinstance(node.target, ast.Name) and not name.replace(".", "").isidentifier():
            return node  # its target is evaluated
        # The place of a field among the others can matter, and a bare annotation makes a name local.
        bound = sum(name in _binds(other) for other in ast.walk(scope)) if scope else 0
        self._note(name, node.annotation, declares=node.simple == 1 and bound < 2)
        return None

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        if (
            self._all_typing
            and isinstance(node.value, ast.Call)
            and self._is_typing(node.value.func, *_MAKES_A_TYPE)
        ):
            return None
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (
            self._all_typing
            and self._is_typing(node.func, "cast")
            and len(node.args) == 2
            and not node.keywords
        ):
            value: ast.AST = self.visit(node.args[1])
            return value
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        if self._scopes or not self._is_typing(node.test, "TYPE_CHECKING"):
            return self.generic_visit(node)
        for statement in node.body:
            for inner in ast.walk(statement):
                self._typed.guarded |= _imported(inner) or dict.fromkeys(_binds(inner), ast.dump(statement))
        node.body = []
        self.generic_visit(node)
        return node.orelse

    def _is_typing(self, node: ast.expr, *names: str) -> bool:
        if not isinstance(node, ast.Name | ast.Attribute):
            return False
        home, _, name = self._typed.full_name(node).partition(".")
        top = ast.unparse(node).partition(".")[0]
        return home in TYPING and name in names and top in self._typed.origins and self._typed.bound[top] == 1

    def _note(
        self, name: str, annotation: ast.expr | None, in_signature: bool = False, declares: bool = False
    ) -> None:
        if annotation is None:
            return
        key = ".".join([*(scope.name for scope in self._scopes), name])
        # The fields of a class are numbered together, so that a change of their order shows.
        in_class = not in_signature and self._scopes and isinstance(self._scopes[-1], ast.ClassDef)
        counted = key.rpartition(".")[0] + " fields" if in_class else key
        self._typed.sites[key, self._seen[counted]] = Site(annotation, self._scopes, in_signature, declares)
        self._seen[counted] += 1


def _imported(statement: ast.AST) -> dict[str, str]:
    if isinstance(statement, ast.Import):
        return {alias.asname or alias.name: alias.name for alias in statement.names}
    if isinstance(statement, ast.ImportFrom):
        home = "." * statement.level + (statement.module or "")
        return {alias.asname or alias.name: f"{home}.{alias.name}" for alias in statement.names}
    return {}


def _binds(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return [node.id]
    if isinstance(node, ast.arg):
        return [node.arg]
    return [node.name] if isinstance(node, Declaration) else list(_imported(node))


def _names_in_code(code: ast.Module) -> set[str]:
    """Texts count too, for `__all__` lists names."""
    doc = docstring(code)
    nodes = [node for statement in code.body if statement is not doc for node in ast.walk(statement)]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return texts | {node.id for node in nodes if isinstance(node, ast.Name)}


def _is_for_types(origin: str) -> bool:
    home = origin.rpartition(".")[0] or origin
    return home in (*TYPING, "collections.abc") or origin == "__future__.annotations"
