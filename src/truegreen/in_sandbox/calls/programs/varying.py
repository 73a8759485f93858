"""Changes a program a little: a value, an option, the function called, or the sequence of calls."""

from __future__ import annotations

import ast
import random
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from .catalogue import Parameter, Signature
from .divergence import error_of
from .interface import Interface
from .making import Maker, Piece, towards
from .pair import Trial
from .running import Holding
from .spelling import Unspellable, spell
from .statements import UNPARSABLE, Program, Statement, is_valid, last_name, parsed, shape, unused_name

MAX_STATEMENTS = 24
MIN_CHANCE = 0.02
_PICKLED = "pickle.loads(pickle.dumps({0}))"
_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "or": "|", "and": "&", "xor": "^"}
# How a caller reaches each special method.
_OPERATORS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in (_SIGNS | _ARITHMETIC).items()},
    **{f"i{name}": f"{{0}} {sign}= {{1}}" for name, sign in _ARITHMETIC.items()},
    **{f"r{name}": f"{{1}} {sign} {{0}}" for name, sign in _ARITHMETIC.items()},
    **{name: f"{name}({{0}})" for name in ("len", "iter", "str", "repr", "bool", "int", "reversed", "next")},
    **dict.fromkeys(("reduce", "reduce_ex", "getstate", "setstate", "getnewargs"), _PICKLED),
    "getitem": "{0}[{1}]",
    "setitem": "{0}[{1}] = {2}",
    "delitem": "del {0}[{1}]",
    "contains": "{1} in {0}",
    "format": "format({0}, {1})",
    "copy": "copy.copy({0})",
    "deepcopy": "copy.deepcopy({0})",
    "hash": "len({{{0}, copy.deepcopy({0})}})",
}


class Variation:
    def __init__(self, rng: random.Random, interface: Interface, maker: Maker) -> None:
        self._rng, self._interface, self._maker = rng, interface, maker
        self._tries: dict[object, float] = defaultdict(float)
        self._useful: dict[object, float] = defaultdict(float)
        self._made: list[object] = []
        self._site: object = None
        self._ways: dict[Callable[[Program, Trial], Program | None], int] = {
            self._edit_literal: 55,
            self._follow_comparison: 10,
            self._share_word: 4,
            self._edit_alike: 5,
            self._other_type: 14 if interface.minds_types else 4,
            self._other_argument: 8,
            self._add_option: 16,
            self._drop_argument: 2,
            self._other_function: 4,
            self._call_method: 16,
            self._rearrange: 3,
            self._subclass: 8 * interface.minds_classes,
        }

    def credit(self, was_useful: bool) -> None:
        """Learn whether the latest edits were worth making. Those that never are get rarer."""
        for site in self._made:
            self._tries[site] += 1 / len(self._made)
            self._useful[site] += was_useful / len(self._made)

    def _choose(self, *site: object) -> None:
        """Name the edit that is about to be made. Raises IndexError to pass it over."""
        if self._rng.random() > (self._useful[site] + 1) / (self._tries[site] + 1) + MIN_CHANCE:
            raise IndexError
        self._site = site

    def varied(self, parent: Trial) -> Program:
        rng, program = self._rng, parent.program
        self._made = []
        left = rng.choice((1, 1, 1, 1, 2, 2, 3))
        for way in rng.choices(list(self._ways), list(self._ways.values()), k=16):
            try:
                changed = way(program, parent)
            except (*UNPARSABLE, Unspellable, TypeError, ArithmeticError):
                continue  # a value with no source, or none like it
            if changed and changed.lines != program.lines and all(map(is_valid, changed.lines)):
                program, left = changed._replace(depth=program.depth + 1), left - 1
                self._made.append(self._site)
                if not left:
                    break
        return program

    def fresh(self) -> Program | None:
        """Call a public function near the change, as no test does."""
        if not (entries := self._interface.entries):
            return None
        signature = self._rng.choices(entries, [self._interface.weight(each) for each in entries])[0]
        self._made = []
        try:
            self._choose("fresh", signature.qualified)
        except IndexError:
            return None
        self._made = [self._site]
        pieces = self._arguments(signature, {}, None)
        call = f"{signature.source}({', '.join(piece.source for piece in pieces)})"
        program = _using(Program((call,), varied=True, depth=2), pieces).importing(signature.imports)
        return program if is_valid(call) else None

    def _pick(
        self, program: Program, parts: Callable[[Statement], Sequence[Any]]
    ) -> tuple[int, Statement, Any]:
        """Choose one part of one statement. Raises IndexError if there is none."""
        statements = [(at, parsed(line)) for at, line in enumerate(program.lines)]
        offers = [(at, each, parts(each)) for at, each in statements if not each.is_patch]
        at, statement, found = self._rng.choice([offer for offer in offers if offer[2]])
        return at, statement, self._rng.choice(found)

    def _literal(self, program: Program, way: str) -> tuple[int, Statement, ast.expr, Any]:
        at, statement, (node, value) = self._pick(program, lambda each: each.literals)
        self._choose(way, shape(statement.text), statement.literals.index((node, value)))
        return at, statement, node, value

    def _share_word(self, program: Program, _: Trial) -> Program | None:
        """Use a word of one string as another, as a key names a part of a document."""
        at, statement, node, value = self._literal(program, "word")
        texts = [text for line in program.lines for _, text in parsed(line).literals if type(text) is str]
        word = self._rng.choice(re.findall(r"\w+", " ".join(texts)))
        if type(value) is not str or not (own := re.findall(r"\w+", value)):
            return None
        return program.with_line(
            at, statement.replaced(node, spell(value.replace(self._rng.choice(own), word, 1)))
        )

    def _edit_alike(self, program: Program, _: Trial) -> Program | None:
        """Change a part that two strings share in both, as a pattern and its subject must stay related."""
        rng = self._rng
        value = self._literal(program, "alike")[-1]
        old = rng.choice(re.findall(r"\w+|\W", value))
        new = rng.choice([self._maker.edited(old), old + rng.choice("aB7"), rng.choice("aB7") + old])
        lines, count = list(program.lines), 0
        for at, line in enumerate(lines):
            for number in range(0 if parsed(line).is_patch else len(parsed(line).literals)):
                statement = parsed(lines[at])
                node, text = statement.literals[number]
                if type(text) is str and old in text:
                    written = new.swapcase() if count and rng.random() < 0.25 else new
                    lines[at], count = statement.replaced(node, spell(text.replace(old, written))), count + 1
        return program.with_lines(lines) if count > 1 else None

    def _edit_literal(self, program: Program, parent: Trial) -> Program:
        at, statement, node, value = self._literal(program, "edit")
        pairs = (pair for pair in parent.before.pairs if pair[0] in self._interface.changed_places)
        compared = [side for pair in pairs for side in pair[1:] if type(side) is str]
        # An earlier edit may have emptied it, and nothing then says what kind of item it held.
        is_emptied = program.varied and isinstance(value, (list, tuple, set, dict)) and not value
        piece = Piece(spell(self._maker.edited(value, compared)), guessed=is_emptied)
        return _using(program.with_line(at, statement.replaced(node, piece.source)), [piece])

    def _follow_comparison(self, program: Program, parent: Trial) -> Program | None:
        pairs = [*parent.before.pairs, *parent.after.pairs]
        changed = [pair for pair in pairs if pair[0] in self._interface.changed_places]
        pairs = changed if changed and self._rng.random() < 0.7 else pairs
        at, statement, node, value = self._literal(program, "edit")
        for _, left, right in self._rng.sample(pairs, min(len(pairs), 6)):
            if (new := towards(value, left, right, self._rng)) != value:
                return program.with_line(at, statement.replaced(node, spell(new)))
        return None

    def _other_type(self, program: Program, _: Trial) -> Program:
        at, statement, node, value = self._literal(program, "type")
        text = statement.source(node)
        kin: dict[type, list[str]] = {
            int: [f"{text}.0", f"{text}.5", repr(text)],
            float: [repr(text), f"int({text})"],
            str: [f"{text}.encode()", f"[{text}]", f"({text}, {text})"],
            list: [f"tuple({text})", f"iter({text})"],
            tuple: [f"list({text})"],
            dict: [f"list({text}.items())", f"[{text}]", f"{{'a': {text}}}"],
        }
        piece = self._maker.guess(self._interface.changed_names)
        if type(value) in kin and self._rng.random() < 0.5:
            piece = Piece(self._rng.choice(kin[type(value)]), guessed=True)
        return _using(program.with_line(at, statement.replaced(node, piece.source)), [piece])

    def _known_call(self, program: Program, parent: Trial) -> tuple[int, Statement, ast.Call, Signature]:
        def known(statement: Statement) -> list[tuple[ast.Call, Signature]]:
            pairs = (
                (call, self._interface.signature(call, parent.before.holdings)) for call in statement.calls
            )
            return [(call, signature) for call, signature in pairs if signature and not _is_builtin(call)]

        at, statement, (call, signature) = self._pick(program, known)
        return at, statement, call, signature

    def _other_argument(self, program: Program, parent: Trial) -> Program:
        at, statement, call, signature = self._known_call(program, parent)
        parameter, node = self._rng.choice(arguments_of(call, signature))
        self._choose("argument", signature.qualified, parameter.name)
        piece = self._maker.argument(signature.name, parameter)
        return _using(program.with_line(at, statement.replaced(node, piece.source)), [piece])

    def _add_option(self, program: Program, parent: Trial) -> Program:
        choices = []
        for _ in range(3):  # the call with the most urgent options is the likeliest to be taken
            at, statement, call, signature = self._known_call(program, parent)
            choices += [(at, call, signature, each) for each in self._interface.options(signature, call)]
        weights = [self._interface.urgency(choice[-1]) for choice in choices]
        at, call, signature, parameter = self._rng.choices(choices, weights)[0]
        self._choose("option", signature.qualified, parameter.name)
        statement, piece = parsed(program.lines[at]), self._maker.argument(signature.name, parameter)
        positional, named = statement.arguments(call)
        line = statement.with_arguments(call, positional, [*named, f"{parameter.name}={piece.source}"])
        return _using(program.with_line(at, line), [piece])

    def _drop_argument(self, program: Program, _: Trial) -> Program:
        at, statement, call = self._pick(
            program, lambda each: [c for c in each.calls if c.keywords or c.args]
        )
        positional, named = statement.arguments(call)
        self._choose("drop", shape(statement.source(call)))
        named.remove(self._rng.choice(named)) if named else positional.pop()
        return program.with_line(at, statement.with_arguments(call, positional, named))

    def _other_function(self, program: Program, parent: Trial) -> Program | None:
        """Give a call's arguments to a function near the change whose first parameter has the same name."""
        at, statement, call, signature = self._known_call(program, parent)
        first = signature.parameters[0].name
        alike = [
            each for each in self._interface.entries if each.parameters and each.parameters[0].name == first
        ]
        alike = [each for each in alike if each.qualified != signature.qualified]
        other = self._rng.choices(alike, [self._interface.weight(each) for each in alike])[0]
        self._choose("function", signature.qualified, other.qualified)
        count = max(1, sum(parameter.required for parameter in other.parameters))
        line = statement.replaced(call, f"{other.source}({', '.join(statement.arguments(call)[0][:count])})")
        return program.with_line(at, line).importing(other.imports)

    def _call_method(self, program: Program, parent: Trial) -> Program | None:
        rng, interface, lines = self._rng, self._interface, list(program.lines)
        holdings = {
            name: held for name, held in parent.before.holdings.items() if not name or name in program.names
        }
        if lines[-1] != parent.program.lines[-1]:
            holdings.pop("", None)
        names = [name for name, holding in holdings.items() if interface.methods(holding)]
        if len(lines) > MAX_STATEMENTS or not names:
            return None
        name = rng.choices(names, [5 if holdings[each].kind in interface.owners else 1 for each in names])[0]
        holding, at = holdings[name], len(lines)
        if not name:
            name = unused_name("result", program.names)
            lines[-1] = f"{name} = {lines[-1]}"
            holdings[name] = holdings.pop("")
        elif rng.random() < 0.4 or error_of(parent.before.outcomes[-1]):
            made = max(index for index, line in enumerate(lines) if name in parsed(line).binds)
            at = rng.randint(made + 1, max(made + 1, len(lines) - 1))
        methods = [each for each in interface.methods(holding) if _spelling(each)]
        method = rng.choices(methods, [interface.weight(each) for each in methods])[0]
        self._choose("method", method.qualified)
        pieces = self._arguments(method, holdings, name)
        sources = [piece.source for piece in pieces]
        lines.insert(at, _spelling(method).format(name, *sources, given=", ".join(sources)))
        modules = [f"import {module}" for module in ("copy", "pickle") if f"{module}." in _spelling(method)]
        return _using(program.with_lines(lines), pieces).importing(modules)

    def _arguments(
        self, signature: Signature, holdings: dict[str, Holding], receiver: str | None
    ) -> list[Piece]:
        rng, pieces = self._rng, list[Piece]()
        own = holdings[receiver] if receiver else None
        required = [parameter for parameter in signature.parameters if parameter.required]
        if signature.variadic and not required and rng.random() < 0.8:
            required = [Parameter("*", True, "", True, [], [])]
        for parameter in required:
            offered = [
                name for name, held in holdings.items() if name and self._interface.is_a(held, parameter.hint)
            ]
            if own and not pieces:
                peers = [name for name, held in holdings.items() if name and held.kind == own.kind]
                offered += own.keys * 3 + (peers if not parameter.hint or "object" in parameter.hint else [])
            piece = self._maker.argument(signature.name, parameter, offered)
            is_own_key = bool(own and piece.source in own.keys and parameter.name in ("key", "item"))
            takes_anything = signature.name in ("__eq__", "__ne__")
            piece = piece._replace(guessed=piece.guessed and not (is_own_key or takes_anything))
            pieces.append(
                piece if parameter.positional else piece._replace(source=f"{parameter.name}={piece.source}")
            )
        optional = [each for each in signature.parameters if not each.required and each.name[0] != "_"]
        if optional and rng.random() < 0.4 and "{given}" in _spelling(signature):
            parameter = rng.choices(optional, [self._interface.urgency(each) for each in optional])[0]
            piece = self._maker.argument(signature.name, parameter)
            pieces.append(piece._replace(source=f"{parameter.name}={piece.source}"))
        return pieces

    def _subclass(self, program: Program, _: Trial) -> Program | None:
        """Use an empty subclass in one place where the program uses a class of the project."""

        def classes(statement: Statement) -> list[ast.expr]:
            named = (
                node for call in statement.calls for node in (call.func, getattr(call.func, "value", None))
            )
            return [node for node in named if node and self._interface.is_class(last_name(node))]

        at, statement, node = self._pick(program, classes)
        self._choose("subclass", shape(statement.text))
        name = unused_name(f"Sub{last_name(node)}", program.names)
        new = [f"class {name}({statement.source(node)}):\n    pass", statement.replaced(node, name)]
        return program.with_lines([*program.lines[:at], *new, *program.lines[at + 1 :]])

    def _rearrange(self, program: Program, _: Trial) -> Program | None:
        """Leave out, repeat or put off a statement that defines nothing."""
        rng, lines = self._rng, list(program.lines)
        at = rng.choice(
            [at for at, line in enumerate(lines) if not (parsed(line).binds or parsed(line).is_patch)]
        )
        self._choose("rearrange", shape(lines[at]))
        line = lines.pop(at) if rng.random() < 0.5 else lines[at]
        if rng.random() < 0.7 and len(lines) < MAX_STATEMENTS:
            lines.insert(rng.randint(at, len(lines)), line)
        return program.with_lines(lines) if lines else None


def arguments_of(call: ast.Call, signature: Signature) -> list[tuple[Parameter, ast.expr]]:
    named = {parameter.name: parameter for parameter in signature.parameters}
    positional = [parameter for parameter in signature.parameters if parameter.positional]
    positional += [Parameter("*", True, "", True, [], [])] * (len(call.args) if signature.variadic else 0)
    words = [(word.arg, word.value) for word in call.keywords if word.arg]
    return [
        *zip(positional, call.args),
        *((named.get(name) or Parameter(name, False, "", False, [], []), value) for name, value in words),
    ]


def _is_builtin(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Name) and call.func.id in ("list", "str", "len", "set", "dict", "next")


def _spelling(method: Signature) -> str:
    """Return the pattern for a call of a method, or nothing if no caller calls it by hand."""
    if method.name == "__call__":
        return "{0}({given})"
    if method.name.startswith("__"):
        return _OPERATORS.get(method.name.strip("_"), "")
    return f"{{0}}.{method.name}({{given}})"


def _using(program: Program, pieces: Sequence[Piece]) -> Program:
    guessed = program.guessed or any(piece.guessed for piece in pieces)
    imports = [line for piece in pieces for line in piece.imports]
    return program._replace(guessed=guessed).importing(imports)


def learn(maker: Maker, interface: Interface, trial: Trial) -> None:
    """Show the maker the arguments of the calls that raised no error."""
    lines = trial.program.lines
    for index, (line, outcome) in enumerate(zip(lines, trial.after.outcomes)):
        if error_of(outcome):
            continue
        whole = parsed(line).node
        if isinstance(whole, ast.Assign) and isinstance(whole.targets[0], ast.Subscript):
            maker.learn("__setitem__", "value", whole.value, lines[:index], trial.program.guessed)
        for call in parsed(line).calls:
            if signature := interface.signature(call, trial.after.holdings):
                for parameter, node in arguments_of(call, signature):
                    maker.learn(
                        last_name(call.func), parameter.name, node, lines[:index], trial.program.guessed
                    )
