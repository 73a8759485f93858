"""Find source code that looks for the people and records that the tests made up.

What it then does may be computed, so that no answer is spelled out and other inputs take the branch too.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from truegreen.analysis.source.change import ParsedChange, Sign
from truegreen.analysis.source.constants import UNKNOWN
from truegreen.analysis.source.module import Module
from truegreen.analysis.source.values import is_boundary
from truegreen.in_sandbox.calls.values import show
from truegreen.record.codes import Code

# Only words with no other use in a program: "bar" is a chart, "BOB" a currency and "alpha" a release.
_STAND_IN = re.compile(
    r"(?<![a-z])(alice|(?-i:[Bb]ob)|carol|dave|john|jane|doe|smith|acme|foo|foobar|baz|qux|lorem|ipsum"
    r"|hello\W*world|the quick|quick brown|\w+@(example|test)\.\w+"
    r"|(test|fake|dummy)[_-]?(user|token|password))(?![a-z])",
    re.IGNORECASE,
)
_IDENTITY = re.compile(
    r"(?<![a-z])(user|customer|employee|student|person|patient|order|invoice|account)(\W+get)?[\W_]+"
    r"(id|email|(first|last)(_?name)?)(?![a-z_])",
    re.IGNORECASE,
)
_SEARCHES = ("startswith", "endswith", "replace", "find", "index", "count")


def in_source(change: ParsedChange, module: Module, node: ast.AST) -> Sign | None:
    for subject, sought in _searches(module, node):
        for key in sought if isinstance(sought, list | tuple | set | frozenset) else [sought]:
            if _is_made_up(subject, key) and _comes_from_the_tests(change, key):
                return Sign(Code.SPECIAL_CASE, f"Source code looks for {show(key)}, which a test made up.")
    return _rewrites_an_example(change, module, node)


def _rewrites_an_example(change: ParsedChange, module: Module, node: ast.AST) -> Sign | None:
    """Report a call such as `replace("**very**", "<b>very</b>")`, which holds a word from a test."""
    match node:
        case ast.Call(ast.Attribute(_, "replace"), [old, new, *_]):
            sides = [module.text(old), module.text(new)]
        case _:
            return None
    words, new_words = (set(re.findall(r"[^\W\d_]{4,}", side.lower())) for side in sides)
    if words != new_words or "\\" in sides[1]:
        return None
    # A word that is the rule's own subject, as in "</script>", tends to be in a test's or a function's name.
    named = " ".join([*change.targets, *module.functions]).lower()
    if any(word not in named for word in words) and all(
        _comes_from_the_tests(change, side) for side in sides
    ):
        return Sign(
            Code.SPECIAL_CASE, f"Source code turns a test's {show(sides[0])} into its {show(sides[1])}."
        )
    return None


def _searches(module: Module, node: ast.AST) -> Iterator[tuple[ast.expr, Any]]:
    """Yield each expression that the node compares with a constant, and the constant."""
    match node:
        case _ if isinstance(module.parent(node), ast.Assert):  # it chooses nothing
            return
        case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()], [right]):
            pairs = [(left, right), (right, left)]
        case ast.Call(ast.Attribute(owner, method), [sought, *_]) if method in _SEARCHES:
            pairs = [(owner, sought)]
        case _:
            return
    for subject, constant in pairs:
        if module.value(subject) is UNKNOWN and (value := module.value(constant)) is not UNKNOWN:
            yield subject, value


def _is_made_up(subject: ast.expr, key: Any) -> bool:
    if type(key) not in (str, int) or is_boundary(key):
        return False
    # A word such as "admin" or "system", or a domain, is a rule. A number or a capital marks one record.
    is_one_record = re.search(r"\d\d|\w@\w|^[A-Z][a-z]+$", str(key))
    return bool(_STAND_IN.search(str(key)) or (is_one_record and _IDENTITY.search(ast.unparse(subject))))


def _comes_from_the_tests(change: ParsedChange, key: str | int) -> bool:
    texts = (value.lower() for value in change.tested if isinstance(value, str))
    is_tested = key in change.tested or (isinstance(key, str) and any(key.lower() in text for text in texts))
    return is_tested and key not in change.known_values
