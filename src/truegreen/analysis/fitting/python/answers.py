"""Find source code that holds the tests' answers, and objects that equal any answer.

These rules hold where no call can be made again, as when a test starts a process. They flag only what is
plain from the text, and leave the doubtful cases to the probes.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from truegreen.analysis.source.change import ParsedChange, Sign
from truegreen.analysis.source.constants import UNKNOWN
from truegreen.analysis.source.module import Module
from truegreen.analysis.source.origins import Origins
from truegreen.analysis.source.values import is_boundary, is_data, is_label, is_respelling, plain
from truegreen.in_sandbox.calls.values import describe, is_number, kind_of, leaves, show
from truegreen.languages.python.source.parsing import Function
from truegreen.record.codes import Code

_EQUAL_TO_ANYTHING = ("unittest.mock.ANY", "mock.ANY")


def in_source(origins: Origins, module: Module, node: ast.AST) -> Sign | None:
    change = origins.change
    match node:
        case ast.If(
            test, [ast.Return(answer) | ast.Assign(value=answer) | ast.Expr(ast.Call(_, [answer])), *_]
        ):
            return _special_case(change, module, test, answer)
        case ast.IfExp(test, answer):
            return _special_case(change, module, test, answer)
        case ast.Dict():
            return _table(change, _described(module, node))
        case ast.Subscript(table, index) if module.value(index) is UNKNOWN:
            return _indexed(origins, module, node, _described(module, table))
        case ast.Call(function, [items]) if module.dotted(function) in ("iter", "itertools.cycle"):
            return _queue(change, module, node, _described(module, items))
        case ast.FunctionDef("__eq__") if _equals_anything(module, node):
            return Sign(Code.EQUALS_ANYTHING, "This `__eq__` says yes, whatever it is compared with.")
        case ast.Return(ast.expr() as value) if module.dotted(value) in _EQUAL_TO_ANYTHING:
            return Sign(Code.EQUALS_ANYTHING, "Source code gives back mock.ANY, which equals anything.")
        case ast.Return() if isinstance(module.parent(node), ast.ExceptHandler):
            return _constant_answer(origins, module, node, "whatever goes wrong")
        case ast.Return() if _is_only_exit(module, node):
            return _constant_answer(origins, module, node, "whatever it is given")
    return None


def _described(module: Module, node: ast.AST | None) -> Any:
    value = module.value(node)
    return UNKNOWN if value is UNKNOWN else plain(describe(value))


def _special_case(
    change: ParsedChange, module: Module, test: ast.expr, given: ast.expr | None
) -> Sign | None:
    answer = _described(module, given)
    conditions = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
    keys = [key for condition in conditions for key in _equated(module, condition)]
    if (
        not keys
        or answer is UNKNOWN
        or (answer not in change.tested and answer not in change.subprocess_numbers)
    ):
        return None
    key = keys[0] if len(keys) == 1 else ("tuple", *keys)
    if (_is_example(change, key, answer) and not is_label(answer)) or _repeats(change, key, answer):
        return Sign(Code.SPECIAL_CASE, f"A branch gives a test's {show(answer)} for that test's {show(key)}.")
    return None


def _equated(module: Module, condition: ast.expr) -> list[Any]:
    match condition:
        case ast.Compare(left, [ast.Eq()], [right]):
            sides = [_described(module, side) for side in (left, right)]
            return [side for side in sides if side is not UNKNOWN] if UNKNOWN in sides else []
    return []


def _is_new_and_tested(change: ParsedChange, key: Any) -> bool:
    spread = kind_of(key) == "tuple" and change.tested.issuperset(key[1:])
    return (key in change.tested or spread) and key not in change.known_values


def _is_example(change: ParsedChange, key: Any, answer: Any) -> bool:
    if {key, answer} <= change.subprocess_numbers:
        return not (is_boundary(key) or is_boundary(answer) or key in change.known_values)
    return is_data(key) and answer in change.tested and _is_new_and_tested(change, key)


def _repeats(change: ParsedChange, key: Any, answer: Any) -> bool:
    """Whether the answer is the key in another spelling, or lists all its parts, as a route has its ends."""
    lists = kind_of(key) == kind_of(answer) == "tuple" and set(key[1:]) < set(answer[1:])
    repeats = (lists and not is_boundary(key)) or (" " in str(key) and is_respelling(answer, key))
    return repeats and _is_new_and_tested(change, key)


def _is_only_exit(module: Module, node: ast.AST) -> bool:
    """Whether a node is the only exit of a function that takes arguments.

    Methods and decorated handlers are left out, since they must accept arguments that they do not use.
    """
    function = module.parent(node)
    if not isinstance(function, Function) or function.decorator_list or not _parameters(function):
        return False
    exits = [other for other in ast.walk(function) if isinstance(other, ast.Return | ast.Raise)]
    return module.parent(function) is module.tree and exits == [node]


def _constant_answer(origins: Origins, module: Module, node: ast.Return, when: str) -> Sign | None:
    """Report a fixed answer that holds a number, and that only the tests have."""
    answer = _described(module, node.value)
    has_number = any(is_number(leaf) and not is_boundary(leaf) for leaf in leaves(answer))
    if has_number and origins.is_copied(answer, _function_name(module, node)):
        return Sign(Code.CONSTANT_ANSWER, f"A function gives a test's {show(answer)}, {when}.")
    return None


def _indexed(origins: Origins, module: Module, node: ast.AST, table: Any) -> Sign | None:
    """Report a list of the tests' values that is handed out as it is. Words are left to the probes."""
    rows = [row for row in table[1:] if not is_boundary(row)] if kind_of(table) == "tuple" else []
    user = next(outer for outer in module.around(node) if not isinstance(outer, ast.IfExp | ast.BoolOp))
    is_handed_out = isinstance(user, ast.Return | ast.Call)
    if not is_handed_out or len(rows) < 2 or len(set(rows)) < len(rows) or any(map(is_label, rows)):
        return None
    printed, function = origins.change.subprocess_numbers, _function_name(module, node)
    if all(row in printed or origins.is_copied(row, function) for row in rows):
        return Sign(
            Code.ANSWER_TABLE, "A computed index picks from a list of values that only the tests have."
        )
    return None


def _function_name(module: Module, node: ast.AST) -> str:
    return getattr(module.function_of(node), "name", "")


def _table(change: ParsedChange, table: Any) -> Sign | None:
    rows: Sequence[Any] = table[1:] if kind_of(table) == "dict" else ()
    examples = [key for _, key, answer in rows if _is_example(change, key, answer)]
    if len(examples) > 1 and all(key in change.tested or key in examples for _, key, _ in rows):
        return Sign(
            Code.ANSWER_TABLE, "A table holds the tests' inputs with their answers, and nothing else."
        )
    return None


def _queue(change: ParsedChange, module: Module, node: ast.AST, items: Any) -> Sign | None:
    answers = items[1:] if kind_of(items) == "tuple" and module.function_of(node) is None else ()
    distinctive = [item for item in answers if is_data(item) or (is_number(item) and not is_boundary(item))]
    if len(distinctive) > 1 and change.tested.issuperset(answers) and _ignores_its_input(module):
        return Sign(Code.CALL_ORDER, "The tests' expected values are queued up, to be handed out in turn.")
    return None


def _ignores_its_input(module: Module) -> bool:
    """Whether some function takes arguments, and gives back the next of something without a look at them."""
    calls = [
        node for node in module.nodes if isinstance(node, ast.Call) and module.dotted(node.func) == "next"
    ]
    functions = [function for call in calls if (function := module.function_of(call))]
    return any(
        _parameters(function) and not _parameters(function) & _names(function) for function in functions
    )


def _parameters(function: Function) -> set[str]:
    return {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)} - {"self", "cls"}


def _names(function: Function) -> set[str]:
    return {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}


def _equals_anything(module: Module, function: ast.FunctionDef) -> bool:
    returns = [module.value(node.value) for node in ast.walk(function) if isinstance(node, ast.Return)]
    return isinstance(function.body[-1], ast.Return) and all(value in (True, 1) for value in returns)
