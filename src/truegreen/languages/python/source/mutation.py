"""Small changes to code that a good test would notice. None of them moves a line."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Callable, Collection, Iterator

from truegreen.languages.base import Mutant
from truegreen.languages.python.source.parsing import (
    Edit,
    Function,
    Module,
    Placed,
    assigned_names,
    declarations,
    docstring,
    last_line,
)

_OPERATORS: dict[type[ast.AST], bytes] = {
    ast.Add: b"-", ast.Sub: b"+", ast.Mult: b"/", ast.Div: b"*", ast.FloorDiv: b"/", ast.Mod: b"//",
    ast.Pow: b"*", ast.LShift: b">>", ast.RShift: b"<<", ast.BitAnd: b"|", ast.BitOr: b"&", ast.BitXor: b"&",
    ast.Lt: b"<=", ast.LtE: b"<", ast.Gt: b">=", ast.GtE: b">", ast.Eq: b"!=", ast.NotEq: b"==",
    ast.Is: b"is not", ast.IsNot: b"is", ast.In: b"not in", ast.NotIn: b"in", ast.And: b"or", ast.Or: b"and",
}  # fmt: skip
_FUNCTIONS = {"min": b"max", "max": b"min", "any": b"all", "all": b"any"}
_OPERATOR = re.compile(rb"#[^\r\n]*|(is +not|not +in|[^\s()\\#]+)")
_MESSAGE = re.compile(r"(^|\.)(warn|_*log(ger|ging)?\.\w+|TypeVar)$", re.IGNORECASE)
_TYPES = ("annotation", "returns", "type_params")

Skips = Callable[[ast.AST], bool]


def mutants(path: str, module: Module, lines: Collection[int]) -> list[Mutant]:
    """If only output or a script's own block changed, nothing else can show that a test runs the change."""
    return _mutants(path, module, lines, _is_aside) or _mutants(path, module, lines, _says_nothing)


def _mutants(path: str, module: Module, lines: Collection[int], skips: Skips) -> list[Mutant]:
    found, defaults = [], list(_defaults(module, lines))
    for node in _nodes(module.tree, lines, skips):
        for line, edit in _variants(module, node):
            if line in lines:
                felt_at = next((first for span, first in defaults if edit.start in span), None)
                found.append(Mutant(path, line, *edit, felt_at))
    return sorted(found, key=lambda mutant: (mutant.start, mutant.end))


def _defaults(module: Module, lines: Collection[int]) -> Iterator[tuple[range, int]]:
    """Where each constant default value is, and the line of its function's first statement.

    A decorator may read the value as the module loads, so its function has none.
    """
    for _, node in declarations(module.tree):
        if isinstance(node, Function) and not node.decorator_list and _touches(node, lines):
            body = [statement for statement in node.body if statement is not docstring(node)]
            for value in (*node.args.defaults, *node.args.kw_defaults):
                if isinstance(value, ast.Constant) and body and body[0].lineno > last_line(value):
                    yield range(module.start(value), module.end(value)), body[0].lineno


def _nodes(tree: ast.Module, lines: Collection[int], skips: Skips) -> Iterator[Placed]:
    stack: list[object] = [*tree.body]
    while stack:
        node = stack.pop()
        if isinstance(node, list):
            stack += node
        elif isinstance(node, ast.AST) and not skips(node):
            if isinstance(node, ast.stmt | ast.expr) and _touches(node, lines):
                yield node
            # What an error says is seldom behaviour that a test should pin.
            skipped = (*_TYPES, "msg", "exc")
            stack += [value for name, value in ast.iter_fields(node) if name not in skipped]


def _touches(node: Placed, lines: Collection[int]) -> bool:
    return any(line in lines for line in range(node.lineno, last_line(node) + 1))


def _is_aside(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(function)) | ast.Call(function) if _dotted(function).split(".")[-1] == "print":
            return True
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return True
    return _says_nothing(node)


def _says_nothing(node: ast.AST) -> bool:
    """Docstrings, logs, metadata and code for type checkers. Places inside an f-string are not reliable."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.JoinedStr() | ast.pattern():
            return True
        case ast.Expr(value=ast.Call(func=function)) | ast.Call(func=function):
            return isinstance(function, ast.Name | ast.Attribute) and bool(_MESSAGE.search(_dotted(function)))
        case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
            return True
    return any(name.startswith("__") and name.endswith("__") for name in assigned_names(node))


def _dotted(node: ast.expr) -> str:
    return (
        f"{_dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")
    )


def _variants(module: Module, node: Placed) -> Iterator[tuple[int, Edit]]:
    for left, operator, right in _operations(node):
        yield from _swapped(module, left, operator, right, b"=" if isinstance(node, ast.AugAssign) else b"")
    for target, text in _replacements(module, node):
        if target.lineno == last_line(target):
            yield target.lineno, Edit(module.start(target), module.end(target), text)


def _operations(node: Placed) -> Iterator[tuple[ast.expr, ast.AST, ast.expr]]:
    match node:
        case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
            yield left, operator, right
        case ast.Compare(first, operators, others):
            yield from zip([first, *others], operators, others, strict=False)
        case ast.BoolOp(connective, values):
            yield from ((left, connective, right) for left, right in itertools.pairwise(values))


def _swapped(
    module: Module, left: ast.expr, operator: ast.AST, right: ast.expr, suffix: bytes
) -> Iterator[tuple[int, Edit]]:
    start = module.end(left)
    tokens = [found for found in _OPERATOR.finditer(module.content, start, module.start(right)) if found[1]]
    if len(tokens) == 1 and type(operator) in _OPERATORS:
        line = last_line(left) + module.content.count(b"\n", start, tokens[0].start())
        yield line, Edit(*tokens[0].span(), _OPERATORS[type(operator)] + suffix)


def _replacements(module: Module, node: Placed) -> Iterator[tuple[Placed, bytes]]:
    match node:
        case ast.Constant(value=bool(value)):
            yield node, b"False" if value else b"True"
        case ast.Constant(value=int(value) | float(value)) if value < 1e15:
            yield node, repr(value + 1).encode()
        case ast.Constant(value=str()):
            yield node, re.sub(rb"""('''|\"\"\"|'|")""", rb"\1XX", module.raw(node), count=1)
        case ast.UnaryOp(ast.Not() | ast.USub() | ast.Invert(), operand):
            yield node, b"(%s)" % module.raw(operand)
        case ast.If(test) | ast.IfExp(test) if not isinstance(test, ast.UnaryOp | ast.Constant):
            yield test, b"(not (%s))" % module.raw(test)
        case ast.Return(ast.expr() as value) if not isinstance(value, ast.Constant):
            yield node, b"return None"
        case ast.Call(ast.Name(name) as function) if name in _FUNCTIONS:
            yield function, _FUNCTIONS[name]
        case ast.Break():
            yield node, b"continue"
        case ast.Continue():
            yield node, b"break"
        case ast.Expr(ast.Call() | ast.Await()) | ast.Raise() | ast.Delete():
            yield node, b"pass"
        case ast.Assign([ast.Attribute() | ast.Subscript()]):
            yield node, b"pass"
