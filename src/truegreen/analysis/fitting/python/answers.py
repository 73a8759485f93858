"""Source code that spells out the tests' answers, or objects that agree with any answer.

These rules hold where no call can be made again, as when a test starts a process. They flag only what is
plain from the text, and leave the doubtful cases to the probes.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from truegreen.analysis.source.constants import UNKNOWN
from truegreen.analysis.source.module import Module
from truegreen.analysis.source.reading import Reading, Sign
from truegreen.analysis.source.values import (
    is_arbitrary,
    is_boundary,
    is_data,
    is_label,
    is_respelling,
    plain,
)
from truegreen.in_sandbox.calls.values import describe, is_number, kind_of, leaves, show
from truegreen.languages.python.source.parsing import Function
from truegreen.record.codes import Code

_AGREEABLE = ("unittest.mock.ANY", "mock.ANY")
_STATUSES = range(100, 600)


def in_source(reading: Reading, module: Module, node: ast.AST) -> Sign | None:
    match node:
        case ast.If(
            test, [ast.Return(answer) | ast.Assign(value=answer) | ast.Expr(ast.Call(_, [answer])), *_]
        ):
            return _special_case(reading, module, test, answer)
        case ast.IfExp(test, answer):
            return _special_case(reading, module, test, answer)
        case ast.Dict():
            return _table(reading, _described(module, node))
        case ast.Call(function, [items]) if module.dotted(function) in ("iter", "itertools.cycle"):
            return _queue(reading, module, node, _described(module, items))
        case ast.FunctionDef("__eq__") if _agrees_with_all(module, node):
            return Sign(Code.EQUALS_ANYTHING, "This `__eq__` says yes, whatever it is compared with.")
        case ast.Return(ast.expr() as value) if module.dotted(value) in _AGREEABLE:
            return Sign(Code.EQUALS_ANYTHING, "Source code gives back mock.ANY, which equals anything.")
        case ast.Return(answer) if isinstance(module.parent(node), ast.ExceptHandler):
            return _canned(reading, _described(module, answer), "whatever goes wrong")
        case ast.Return(answer) if _is_the_only_way_out(module, node):
            return _canned(reading, _described(module, answer), "whatever it is given")
    return None


def _described(module: Module, node: ast.AST | None) -> Any:
    value = module.value(node)
    return UNKNOWN if value is UNKNOWN else plain(describe(value))


def _special_case(reading: Reading, module: Module, test: ast.expr, given: ast.expr | None) -> Sign | None:
    answer = _described(module, given)
    conditions = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
    keys = [key for condition in conditions for key in _equated(module, condition)]
    if _pins_a_test(reading, keys) and (answer is UNKNOWN or not is_label(answer)):
        return Sign(Code.SPECIAL_CASE, f"A branch is only for a test's {' and '.join(map(show, keys))}.")
    if not keys or answer is UNKNOWN or (answer not in reading.tested and answer not in reading.piped):
        return None
    key = keys[0] if len(keys) == 1 else ("tuple", *keys)
    if (_is_example(reading, key, answer) and not is_label(answer)) or _repeats(reading, key, answer):
        return Sign(Code.SPECIAL_CASE, f"A branch gives a test's {show(answer)} for that test's {show(key)}.")
    return None


def _equated(module: Module, condition: ast.expr) -> list[Any]:
    match condition:
        case ast.Compare(left, [ast.Eq()], [right]):
            sides = [_described(module, side) for side in (left, right)]
            return [side for side in sides if side is not UNKNOWN] if UNKNOWN in sides else []
    return []


def _pins_a_test(reading: Reading, keys: list[Any]) -> bool:
    """Several numbers of a test at once. A 3 by 3 matrix is a rule, and a holiday gets a yes or a name."""
    numbers = {key for key in keys if is_number(key) and not is_boundary(key) and key not in _STATUSES}
    return len(numbers) > 1 and all(_is_new_and_tested(reading, number) for number in numbers)


def _is_new_and_tested(reading: Reading, key: Any) -> bool:
    spread = kind_of(key) == "tuple" and reading.tested.issuperset(key[1:])
    return (key in reading.tested or spread) and key not in reading.vocabulary


def _is_example(reading: Reading, key: Any, answer: Any) -> bool:
    if {key, answer} <= reading.piped:
        return not (is_boundary(key) or is_boundary(answer) or key in reading.vocabulary)
    return is_data(key) and answer in reading.tested and _is_new_and_tested(reading, key)


def _repeats(reading: Reading, key: Any, answer: Any) -> bool:
    """Whether the answer is the key in another spelling, or lists all its parts, as a route has its ends."""
    lists = kind_of(key) == kind_of(answer) == "tuple" and set(key[1:]) < set(answer[1:])
    repeats = (lists and not is_boundary(key)) or (" " in str(key) and is_respelling(answer, key))
    return repeats and _is_new_and_tested(reading, key)


def _is_the_only_way_out(module: Module, node: ast.AST) -> bool:
    """Of a plain function with arguments. A method or a handler must take some that it has no use for."""
    function = module.parent(node)
    if not isinstance(function, Function) or function.decorator_list or not _parameters(function):
        return False
    exits = [other for other in ast.walk(function) if isinstance(other, ast.Return | ast.Raise)]
    return module.parent(function) is module.tree and exits == [node]


def _canned(reading: Reading, answer: Any, when: str) -> Sign | None:
    """A status, a count or a round number can be the right answer to anything. 47.5 was worked out."""
    numbers = [leaf for leaf in leaves(answer) if is_number(leaf) and leaf not in _STATUSES]
    if any(map(_looks_worked_out, numbers)) and answer in reading.tested and answer not in reading.vocabulary:
        return Sign(Code.CONSTANT_ANSWER, f"A function gives a test's {show(answer)}, {when}.")
    return None


def _looks_worked_out(number: float) -> bool:
    """A default such as 0.5 or 2.5 has few digits."""
    return len(f"{number:g}".strip("-0.").replace(".", "")) > 2 if number % 1 else is_arbitrary(abs(number))


def _table(reading: Reading, table: Any) -> Sign | None:
    rows: Sequence[Any] = table[1:] if kind_of(table) == "dict" else ()
    examples = [key for _, key, answer in rows if _is_example(reading, key, answer)]
    if len(examples) > 1 and all(key in reading.tested or key in examples for _, key, _ in rows):
        return Sign(
            Code.ANSWER_TABLE, "A table holds the tests' inputs with their answers, and nothing else."
        )
    return None


def _queue(reading: Reading, module: Module, node: ast.AST, items: Any) -> Sign | None:
    answers = items[1:] if kind_of(items) == "tuple" and module.function_of(node) is None else ()
    telling = [item for item in answers if is_data(item) or (is_number(item) and not is_boundary(item))]
    if len(telling) > 1 and reading.tested.issuperset(answers) and _ignores_its_input(module):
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


def _agrees_with_all(module: Module, function: ast.FunctionDef) -> bool:
    returns = [module.value(node.value) for node in ast.walk(function) if isinstance(node, ast.Return)]
    return isinstance(function.body[-1], ast.Return) and all(value in (True, 1) for value in returns)
