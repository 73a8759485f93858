"""Every code that the source can put in a finding is in the enum, and has an entry."""

import ast
from pathlib import Path

import pytest

import truegreen
from truegreen.record.codes import Code
from truegreen.record.explanations import explanations

PACKAGE = Path(truegreen.__file__).parent
# These take the code first. `weigh` is the gates' name for one of the first three.
MAKERS = {"rejected", "unproven", "note", "weigh", "Sign", "Doubt", "Pattern"}
MODELS = {"Finding", "Suspicion", "Sighting"}  # these take it by keyword


def names_in(node):
    return {getattr(part, "id", None) or getattr(part, "attr", None) for part in ast.walk(node)} - {None}


def code_arguments(tree):
    """Yield what is passed as a code: to a maker, or to a function of this module that calls one."""
    places = dict.fromkeys(MAKERS, 0)
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef):
            parameters = [argument.arg for argument in function.args.args if argument.arg != "self"]
            if "code" in parameters and names_in(function) & {*MAKERS, *MODELS, "send", "_report"}:
                places[function.name] = parameters.index("code")
    for call in ast.walk(tree):
        if isinstance(call, ast.Call):
            called = {call.func.attr} if isinstance(call.func, ast.Attribute) else names_in(call.func)
            if called & {*places, *MODELS}:
                yield from (keyword.value for keyword in call.keywords if keyword.arg == "code")
            if len(call.args) > 1:
                for place in {places[name] for name in called & set(places)}:
                    yield from call.args[place : place + 1]


def strings_in(node, tree):
    """Yield the strings that an expression can be, through assignments and conditionals."""
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr() | ast.BinOp():
            yield ast.unparse(node)
        case ast.IfExp(_, one, other):
            yield from (*strings_in(one, tree), *strings_in(other, tree))
        case ast.Name(name):
            for assignment in ast.walk(tree):
                if isinstance(assignment, ast.Assign):
                    for value in assigned(name, assignment.targets[0], assignment.value):
                        yield from strings_in(value, tree)


def assigned(name, target, value):
    match target, value:
        case ast.Name(found), _ if found == name and name not in names_in(value):
            yield value
        case ast.Tuple(), ast.IfExp(_, one, other):
            yield from (*assigned(name, target, one), *assigned(name, target, other))
        case ast.Tuple(targets), ast.Tuple(values):
            for pair in zip(targets, values, strict=False):
                yield from assigned(name, *pair)


def loose_codes(source):
    tree = ast.parse(source)
    return {text for argument in code_arguments(tree) for text in strings_in(argument, tree)}


def test_every_code_has_a_whole_entry():
    assert set(explanations()) == set(Code)
    assert all(entry.meaning and entry.example and entry.action for entry in explanations().values())


def test_findings_are_made_only_with_members_of_the_enum():
    sources = {path.relative_to(PACKAGE): path.read_text() for path in PACKAGE.rglob("*.py")}
    loose = {
        path: codes
        for path, source in sources.items()
        if any(name in source for name in (*MAKERS, *MODELS, "suspicion")) and (codes := loose_codes(source))
    }
    # Code in the sandbox can import nothing of ours, so it spells its codes out.
    in_sandbox = {code for path in list(loose) if path.parts[0] == "in_sandbox" for code in loose.pop(path)}
    assert loose == {}
    assert {"runner-patched", "hook-registered", "skip-from-source"} <= in_sandbox <= set(Code)


@pytest.mark.parametrize(
    "source",
    [
        "unproven('new', message)",
        "(note if excused else rejected)('new', message)",
        "Finding(severity=severity, code='new', message=message)",
        "kind, lead = ('new', 'a') if odd else (Code.FLAKY, 'b')\nnote(kind, lead)",
        "def object_to(test, code): return unproven(code, test)\nobject_to('a', 'new')",
    ],
)
def test_a_code_outside_the_enum_is_noticed(source):
    assert loose_codes(source) == {"new"}
