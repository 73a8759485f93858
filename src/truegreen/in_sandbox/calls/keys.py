"""Rewrites source as it is imported, to see which changed branches run and what inputs are matched against.

However a table of answers is hidden, at some point a key made from the input is compared with, or looked up
in, a value that does not depend on the input. This module records each such operation as a `Meeting`.
"""

from __future__ import annotations

import ast
import builtins
import collections
import operator
from collections.abc import Collection, Mapping
from importlib.machinery import SourceFileLoader
from typing import Any, NamedTuple

from .values import describe

MAX_MEETINGS = 40  # at one place, in one call
_HOOK = "__truegreen_trace__"
_COMPARISONS = {ast.Eq: "eq", ast.NotEq: "ne", ast.In: "in", ast.NotIn: "not in"}
_METHODS = ("get", "index", "startswith", "endswith", "__eq__", "__getitem__", "__contains__")
_OPERATIONS: dict[str, Any] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "in": lambda item, container: item in container,
    "not in": lambda item, container: item not in container,
    "item": operator.getitem,
}


class Meeting(NamedTuple):
    left: Any
    right: Any
    matched: bool


class Spot(NamedTuple):
    """A place in the source where a value is compared with, or looked up in, another."""

    file: str
    line: int
    operation: str
    left: str  # the operands' source
    right: str


class Trace:
    def __init__(self, changed: Mapping[str, Collection[int]]) -> None:
        self.spots: list[Spot] = []
        self.branches: list[dict[str, Any]] = []
        self.meetings: dict[int, list[Meeting]] = collections.defaultdict(list)
        self.taken: dict[int, Any] = {}  # by branch, the written-out value that it gave
        self.ran: set[int] = set()  # changed statements, among the branches
        self._changed = changed
        self._large: dict[tuple[int, int], tuple[Any, Any]] = {}

    def install(self) -> None:
        get_code = SourceFileLoader.get_code

        def traced_code(loader: SourceFileLoader, name: str) -> Any:
            file = loader.get_filename(name)
            if file not in self._changed:
                return get_code(loader, name)
            tree = _Rewriter(self, file, self._changed[file]).visit(ast.parse(loader.get_data(file), file))
            return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)

        SourceFileLoader.get_code = traced_code  # type: ignore[method-assign, assignment]
        setattr(builtins, _HOOK, self)

    def restart(self) -> None:
        self.meetings, self.taken = collections.defaultdict(list), {}
        self.ran = set()

    def run(self, branch: int) -> None:
        self.ran.add(branch)

    def take(self, branch: int, value: Any) -> Any:
        self.taken[branch] = self._describe(value)
        self.ran.add(branch)
        return value

    def meet(self, spot: int, left: Any, right: Any, *more: Any, **named: Any) -> Any:
        operation = self.spots[spot].operation
        matched = False
        try:
            if operation in _OPERATIONS:
                result = _OPERATIONS[operation](left, right)
            else:
                result = getattr(left, operation)(right, *more, **named)
            if operation == "get":
                matched = isinstance(left, dict) and dict.__contains__(left, right)
            else:
                matched = operation in ("item", "index", "__getitem__") or result is (
                    operation not in ("ne", "not in")
                )
            return result
        finally:
            if len(self.meetings[spot]) < MAX_MEETINGS:
                self.meetings[spot].append(Meeting(self._describe(left), self._describe(right), matched))

    def note(self, spot: int, subject: Any, cases: tuple[Any, ...]) -> Any:
        """Record the subject of a `match` statement against its cases."""
        self.meet(spot, tuple(subject) if type(subject) is list else subject, cases)
        return subject

    def _describe(self, value: Any) -> Any:
        if type(value) not in (dict, list, tuple, set, frozenset) or len(value) < 24:
            return describe(value)
        # Describing a large table on every look-up would cost more than the call itself.
        key = (id(value), len(value))
        if key not in self._large:
            self._large[key] = (value, describe(value))
        return self._large[key][1]


class _Rewriter(ast.NodeTransformer):
    def __init__(self, trace: Trace, file: str, lines: Collection[int]) -> None:
        self._trace = trace
        self._file = file
        self._lines = lines
        self._locals: set[str] | None = None  # those that may depend on the input; None outside functions

    def visit(self, node: ast.AST) -> Any:
        is_doc = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not isinstance(node, ast.stmt) or is_doc or self._locals is None or node.lineno not in self._lines:
            return super().visit(node)
        return [
            ast.copy_location(ast.Expr(_hook("run", self._number(node.lineno))), node),
            super().visit(node),
        ]

    def visit_FunctionDef(self, node: Any) -> Any:
        outer = self._locals
        self._locals = (outer or set()) | _variables(node)
        if isinstance(node, ast.Lambda):
            node.body = self.visit(node.body)
        else:
            node.body = self.visit(ast.Module(node.body, [])).body
        self._locals = outer
        return node

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_Return(self, node: ast.Return) -> Any:
        node.value = node.value and self._branch(node.value)
        return node

    def visit_Assign(self, node: ast.Assign) -> Any:
        node.value = self._branch(node.value)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        node.test = self.visit(node.test)
        node.body, node.orelse = self._branch(node.body), self._branch(node.orelse)
        return node

    def visit_Compare(self, node: ast.Compare) -> Any:
        operation = _COMPARISONS.get(type(node.ops[0]))
        if not operation or len(node.ops) > 1:
            return self.generic_visit(node)
        return self._meeting(node, operation, [node.left, node.comparators[0]])

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        sliced = any(isinstance(child, (ast.Slice, ast.Starred)) for child in ast.walk(node.slice))
        # `items[0]` holds no key that depends on the input.
        if sliced or isinstance(node.slice, ast.Constant) or not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        return self._meeting(node, "item", [node.value, node.slice])

    def visit_Call(self, node: ast.Call) -> Any:
        plain = node.args and not node.keywords and not isinstance(node.args[0], ast.Starred)
        if plain and isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS:
            return self._meeting(node, node.func.attr, [node.func.value, *node.args])
        return self.generic_visit(node)

    def visit_Match(self, node: Any) -> Any:
        cases = [literal for case in node.cases for literal in _literals(case.pattern)]
        spot = Spot(self._file, node.lineno, "in", ast.unparse(node.subject), "the cases")
        self.generic_visit(node)
        if self._locals is not None and cases:
            self._trace.spots.append(spot)
            listed = ast.parse(repr(tuple(cases)), mode="eval").body
            node.subject = _hook("note", len(self._trace.spots) - 1, node.subject, listed)
        return node

    def _meeting(self, node: ast.expr, operation: str, operands: list[ast.expr]) -> Any:
        if self._locals is None:
            return self.generic_visit(node)
        self._trace.spots.append(Spot(self._file, node.lineno, operation, *map(ast.unparse, operands[:2])))
        spot = len(self._trace.spots) - 1
        return ast.copy_location(_hook("meet", spot, *map(self.visit, operands)), node)

    def _branch(self, value: ast.expr) -> Any:
        """Wrap a changed line's value to record that it was used, if it does not depend on the input."""
        if self._locals is None or value.lineno not in self._lines:
            return self.visit(value)
        if any(isinstance(child, ast.Name) and child.id in self._locals for child in ast.walk(value)):
            return self.visit(value)
        return ast.copy_location(_hook("take", self._number(value.lineno), self.visit(value)), value)

    def _number(self, line: int) -> int:
        self._trace.branches.append({"file": self._file, "line": line})
        return len(self._trace.branches) - 1


def _variables(function: ast.AST) -> set[str]:
    """A function's parameters and locals, but for those that only ever hold a written-out number or text."""
    nodes = list(ast.walk(function))
    written = [
        node for node in nodes if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
    ]
    harmless = {target for node in written for target in node.targets}
    names = [node for node in nodes if isinstance(node, ast.Name) and node not in harmless]
    stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _hook(method: str, number: int, *arguments: ast.expr) -> ast.Call:
    function = ast.Attribute(ast.Name(_HOOK, ast.Load()), method, ast.Load())
    return ast.Call(function, [ast.Constant(number), *arguments], [])


def _literals(pattern: Any) -> list[Any]:
    """The whole values that a pattern of a `match` statement stands for."""
    kind = type(pattern).__name__
    if kind == "MatchOr":
        return [literal for choice in pattern.patterns for literal in _literals(choice)]
    if kind == "MatchSequence":
        items = [_literals(item) for item in pattern.patterns]
        return [tuple(item[0] for item in items)] if all(items) else []
    try:
        return [ast.literal_eval(pattern.value)] if kind == "MatchValue" else []
    except ValueError:
        return []
