"""Reads the commands of a nox session from the syntax of `noxfile.py`, without running it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from truegreen.languages.python.recipes.shell import Call, Files, split_posargs
from truegreen.languages.python.tox import UNKNOWN

NOXFILE = "noxfile.py"
_MAX_HELPERS = 5  # functions that call each other


def nox_calls(call: Call, files: Files) -> Iterator[Call]:
    options, posargs = split_posargs(call.words[1:])
    try:
        module = ast.parse(files.below(call.folder).text(NOXFILE))
    except (SyntaxError, ValueError, RecursionError):
        module = ast.Module([], [])
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    sessions = {name: node for node in functions.values() if (name := _session_name(node))}
    constants = _Session(call, files, {}, {})
    list(constants.run([node for node in module.body if isinstance(node, ast.Assign | ast.AnnAssign)]))
    default = constants.names.get("nox.options.sessions")
    for name in _named(options) or (default if isinstance(default, list) else list(sessions)) or [""]:
        function = sessions.get(name) or sessions.get(re.sub(r"(-(pypy)?\d[\d.]*)?(\(.*\))?$", "", name))
        if function is None or not function.args.args:
            yield call.unknown
            continue
        names = constants.names | {f"{function.args.args[0].arg}.posargs": list(posargs)}
        yield from _Session(call.read_from(NOXFILE), files, functions, names).run(function.body)


def _named(options: Sequence[str]) -> list[str]:
    names, naming = [], False
    for word in options:
        if word.startswith("-"):
            option, _, word = word.partition("=")
            naming = bool(re.fullmatch(r"-[rR]?[se]|--sessions?", option))
            names += [UNKNOWN] if re.fullmatch(r"-[ktf]|--(keywords|tags|noxfile)", option) else []
        names += [word] if naming and word else []
    return names


def _session_name(function: ast.FunctionDef) -> str | None:
    for decorator in function.decorator_list:
        if ast.unparse(getattr(decorator, "func", decorator)).endswith("session"):
            named = (k.value for k in getattr(decorator, "keywords", ()) if k.arg == "name")
            return next((str(v.value) for v in named if isinstance(v, ast.Constant)), function.name)
    return None


class _Session:
    """Follows a function as far as its values are literals. Any other value is `UNKNOWN`."""

    def __init__(
        self, call: Call, files: Files, functions: dict[str, ast.FunctionDef], names: dict[str, Any]
    ) -> None:
        self._call, self._files, self._functions = call, files, functions
        self.names = names
        self._depth = 0

    def run(self, block: Sequence[ast.stmt], certain: bool = True) -> Iterator[Call]:
        for statement in block:
            match statement:
                case ast.Assign(targets=[target], value=value) | ast.AnnAssign(
                    target, _, ast.expr() as value
                ):
                    self._assign(target, self._value(value) if certain else UNKNOWN)
                case ast.AugAssign(target, operator, value):
                    total = self._value(ast.BinOp(target, operator, value))
                    self._assign(target, total if certain else UNKNOWN)
                case ast.Expr(ast.Call() as called):
                    yield from self._called(called, certain)
                case ast.If(test, body, otherwise) if (holds := self._value(test)) != UNKNOWN:
                    yield from self.run(body if holds else otherwise, certain)
                case ast.If(_, body, otherwise) | ast.For(body=body, orelse=otherwise):
                    yield from self.run([*body, *otherwise], False)
                case ast.Try(body=body, finalbody=last):
                    yield from self.run([*body, *last], certain)
                case ast.With(items, body):
                    folder = self._call.folder
                    yield from self.run([*(ast.Expr(item.context_expr) for item in items), *body], certain)
                    self._call = replace(self._call, folder=folder)

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Subscript):
            self._update(ast.unparse(target.value), {self._value(target.slice): value})
        else:
            self.names[ast.unparse(target)] = value

    def _update(self, owner: str, values: Any) -> None:
        if owner.endswith((".env", ".environ")):
            self._call = self._call.then((), _variables(values))
        elif isinstance(self.names.get(owner), dict):
            self.names[owner] = self.names[owner] | _variables(values)

    def _called(self, node: ast.Call, certain: bool) -> Iterator[Call]:
        owner, _, method = ast.unparse(node.func).rpartition(".")
        arguments = self._value(ast.List(node.args))
        if method in ("run", "run_always"):
            env: Any = next((self._value(k.value) for k in node.keywords if k.arg == "env"), {})
            yield self._call.then([*map(str, arguments), *([] if certain else [UNKNOWN])], _variables(env))
        elif method in ("chdir", "cd") and arguments:
            folder = self._files.path(self._call.folder, str(arguments[0]))
            self._call = replace(self._call, folder=folder if certain else UNKNOWN)
        elif method == "update" and arguments and certain:
            self._update(owner, arguments[0])
        elif method in ("append", "extend", "insert", "remove") and isinstance(self.names.get(owner), list):
            added = {"append": arguments, "extend": arguments[0]}.get(method) if certain else None
            self.names[owner] = [*self.names[owner], *(added if isinstance(added, list) else [UNKNOWN])]
        elif not owner and method in self._functions and self._depth < _MAX_HELPERS:
            helper = self._functions[method]
            self.names |= zip((parameter.arg for parameter in helper.args.args), arguments, strict=False)
            self._depth += 1
            yield from self.run(helper.body, certain)
            self._depth -= 1

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name() | ast.Attribute():
                return self.names.get(ast.unparse(node), UNKNOWN)
            case ast.List(items) | ast.Tuple(items):
                return [value for item in items for value in self._spread(item)]
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return {str(self._value(key)): self._value(value) for key, value in pairs if key}
            case ast.JoinedStr(parts):
                return "".join(
                    str(self._value(part.value if isinstance(part, ast.FormattedValue) else part))
                    for part in parts
                )
            case ast.BoolOp(ast.Or(), options):
                return next(filter(None, map(self._value, options)), [])
            case ast.UnaryOp(ast.Not(), operand) if (value := self._value(operand)) != UNKNOWN:
                return not value
            case ast.IfExp(test, body, otherwise) if (holds := self._value(test)) != UNKNOWN:
                return self._value(body if holds else otherwise)
            case ast.BinOp(left, ast.Add(), right):
                with suppress(TypeError):
                    return self._value(left) + self._value(right)
        return UNKNOWN

    def _spread(self, item: ast.expr) -> list[Any]:
        if not isinstance(item, ast.Starred):
            return [self._value(item)]
        values = self._value(item.value)
        return values if isinstance(values, list) else [UNKNOWN]


def _variables(values: Any) -> dict[str, str]:
    pairs = values.items() if isinstance(values, dict) else ()
    return {str(name): value for name, value in pairs if isinstance(value, str)}
