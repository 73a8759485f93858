"""Read and write the tests of JavaScript and TypeScript."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, cast

from tree_sitter import Node

from truegreen.analysis.behaviour.comparison import Difference
from truegreen.analysis.literals.dialect import Dialect, Driver, Loop, all_imports, template
from truegreen.analysis.literals.values import Literal, read_string
from truegreen.analysis.pinning.writer import history
from truegreen.languages.javascript.calls import FUNCTIONS, callback_of
from truegreen.languages.paths import below
from truegreen.languages.syntax.nodes import Edit, after, ancestors, field_text, text_of, walk

if TYPE_CHECKING:
    from truegreen.languages.javascript.language import JavaScript

_MOCK = re.compile(r"(vi|jest)\.(mock|doMock)\(")
_NAMED_IMPORT = re.compile(r"import \{ (.*) \} from (.*)")
_OUTSIDE = r"node:|(assert|chai|vitest|@jest|ava|tape?|uvu|fs|path|os|child_process|sinon|should)\b"
_PATTERN_NAMES = ("identifier", "shorthand_property_identifier_pattern")


class JavaScriptDialect(Dialect):
    usual_calls = 2000
    fractions = True
    redeclares = False
    not_a_call = r"(await )?(expect\w*|assert\w*|should|describe|suite|it|test|t|vi|jest|require|console)\b"
    accident = (
        r"throws (ReferenceError|RangeError: (Maximum call|Invalid (array|string|count))"
        r"|TypeError: (Cannot (read|set|convert|destructure)|.* is not (a function|iterable|a constructor)))"
    )
    exhaustion = r"heap out of memory|invalid size error|RangeError: (Maximum call|Invalid string length)"
    calls = frozenset({"call_expression", "new_expression"})
    blocks = frozenset({"program", "statement_block"})
    tables = frozenset({"array", "object"})
    pairs = frozenset({"pair"})
    members = frozenset({"member_expression", "subscript_expression"})

    def literal(self, node: Node) -> Literal | None:
        is_plain = node.type == "template_string" and "${" not in text_of(node)
        is_tagged = node.parent is not None and node.parent.type == "call_expression"
        if node.type == "string" or (is_plain and not is_tagged):
            return read_string(text_of(node)[1:-1])
        return super().literal(node)

    def declared(self, statement: Node) -> set[str]:
        if statement.type in ("function_declaration", "class_declaration"):
            return {field_text(statement, "name")}
        if statement.type not in ("lexical_declaration", "variable_declaration"):
            return set()
        patterns = filter(None, (each.child_by_field_name("name") for each in statement.named_children))
        return {text_of(node) for each in patterns for node in walk(each) if node.type in _PATTERN_NAMES}

    def steps(self, statement: Node) -> Sequence[Node]:
        if not re.match(r"before(Each|All)?\(", text_of(statement)):
            return [statement]
        hook = callback_of(statement.named_children[0])
        body = hook and hook.child_by_field_name("body")
        return [] if not body else body.named_children if body.type in self.blocks else [body]

    def loop(self, node: Node) -> Loop | None:
        if node.type == "for_in_statement" and (table := node.child_by_field_name("right")):
            name = node.child_by_field_name("left")
            by_key = field_text(node, "operator") == "in" or text_of(table).startswith("Object.keys")
            return Loop(table, None, name) if by_key else Loop(table, name)
        call = node.parent.parent if node.type in FUNCTIONS and node.parent else None
        if not call or not (callee := call.child_by_field_name("function")):
            return None
        parameters = node.child_by_field_name("parameters")
        first = (
            next(iter(parameters.named_children), None)
            if parameters
            else node.child_by_field_name("parameter")
        )
        if field_text(callee, "property") in ("forEach", "map") and (
            table := callee.child_by_field_name("object")
        ):
            return (
                Loop(table, None, first) if text_of(table).startswith("Object.keys") else Loop(table, first)
            )
        rows = callee.child_by_field_name("arguments")
        if rows and (kind := re.search(r"\.(each|for)$", field_text(callee, "function"))):
            return Loop(rows, first, spread=parameters if kind[1] == "each" else None)
        return None

    def absent(self, table: Node, key: str) -> str | None:
        return "undefined"

    def observed(self, call: Node) -> Node | None:
        return call.parent if call.parent and call.parent.type == "await_expression" else call

    def own_imports(self, root: Node) -> set[str]:
        ours = (each for each in root.named_children if self.is_import(each))
        return {
            name
            for each in ours
            if not re.search(rf"""(from |require\()["']({_OUTSIDE})""", text_of(each))
            for name, _ in self._bindings(each)
        }

    def is_import(self, statement: Node) -> bool:
        at_top = statement.parent is not None and statement.parent.type == "program"
        requires = at_top and re.match(r"(const|var|let)\b[^=]*=\s*require\(", text_of(statement))
        return statement.type == "import_statement" or bool(requires)

    def imports(self, call: Node, words: Collection[str], new: Collection[str]) -> Iterator[str]:
        return self._imports(list(ancestors(call))[-1], words)

    def is_public(self, definition: Node, name: str) -> bool:
        return not name.startswith(("_", "#"))

    def marker(self, root: Node, name: str) -> list[Edit]:
        return [after(root, template("javascript_marker").replace("NAME", name))]

    def driver(self, file: str, number: int, imports: Sequence[str]) -> Driver:
        test = self._test_function(file)
        pragmas = re.findall(r"@(?:vitest|jest)-environment \S+", self.text(file))
        lines = [
            *(f"/** {pragma} */" for pragma in pragmas),
            "// @ts-nocheck",
            *self._header(file, imports, [test]),
        ]
        ending = f"{test}.run();\n" if f"{test}.run()" in self.text(file) else ""
        return Driver(
            file, file, "\n".join([*lines, template("javascript_driver").replace("TEST", test)]) + ending
        )

    def case(self, number: int, setup: Sequence[str], observed: str) -> str:
        body = f"{self.statements(setup, observed)} truegreenReady(); return {observed};"
        return f"[{number}, async (truegreenReady) => {{ {body} }}],"

    def command(self, driver: Driver) -> str:
        script = cast("JavaScript", self.language).script(self.head)
        path = shlex.quote(below(self.language.project.root, driver.path))
        steps = [*script.builds, f"{script.invocations[0]} {path}"] if script.invocations else [script.text]
        if script.invocations and script.invocations[0].runner == "node":
            steps[-1] = steps[-1].replace(" ", " --test ", 1)
        return f'CI=true PATH="$PWD/node_modules/.bin:$PATH" sh -c {shlex.quote(" && ".join(steps))}'

    def path_for(self, difference: Difference) -> str:
        folder, name = posixpath.split(difference.test)
        ending = re.search(r"([._-](test|spec))?\.\w+$", name)
        is_in_tests = re.search(r"(^|/)(tests?|__tests__)$", folder)
        kind = "" if is_in_tests or (ending and ending[1]) else ".test"
        return posixpath.join(folder, f"pinned{kind}{ending[0] if ending else '.js'}")

    def source(self, path: str, tests: Mapping[str, Difference]) -> str:
        origin = next(iter(tests.values())).test
        text, test = self.text(origin), self._test_function(origin)
        expects = bool(re.search(r"\bexpect\(.*\)\.to[A-Z]", text, re.DOTALL))
        lines = self._header(origin, all_imports(tests), [test, *(["expect"] if expects else [])])
        if not expects and not any(re.search(r"\bassert\b.*(from|require)", line) for line in lines):
            is_module = re.search(r"^import ", text, re.MULTILINE)
            lines.insert(
                0,
                'import assert from "node:assert";'
                if is_module
                else 'const assert = require("node:assert");',
            )
        header = _moved("\n".join(lines), posixpath.dirname(origin), posixpath.dirname(path))
        bodies = [_test(test, name, difference, expects) for name, difference in tests.items()]
        return "\n\n".join([header, *bodies, *([f"{test}.run();"] if f"{test}.run()" in text else [])]) + "\n"

    def _test_function(self, file: str) -> str:
        used = re.search(r"(?<![\w.])(it|test)(\.\w+)*[(`]", self.text(file))
        return used[1] if used else "test"

    def _header(self, file: str, imports: Sequence[str], names: Collection[str]) -> list[str]:
        """Add the imports of these names, and join those that take names from one module."""
        root = self.grammar.parse(file, self.text(file).encode())
        modules: dict[str, list[str]] = defaultdict(list)
        for line in dict.fromkeys([*self._imports(root, names), *imports]):
            named = _NAMED_IMPORT.fullmatch(line)
            modules[named[2] if named else line] += [named[1]] if named else []
        return [
            f"import {{ {', '.join(taken)} }} from {text}" if taken else text
            for text, taken in modules.items()
        ]

    def _imports(self, root: Node, words: Collection[str]) -> Iterator[str]:
        for statement in root.named_children:
            bindings = list(self._bindings(statement)) if self.is_import(statement) else []
            has_effect = statement.type == "import_statement" or _MOCK.match(text_of(statement))
            if has_effect and not bindings:
                yield text_of(statement)
            is_mocked = any(_MOCK.match(text_of(each)) for each in root.named_children) if bindings else False
            yield from (
                line for name, line in bindings if name in words or (is_mocked and name in ("vi", "jest"))
            )

    def _bindings(self, statement: Node) -> Iterator[tuple[str, str]]:
        """Yield each name of an import with a statement of its own, since the base may lack the rest."""
        if statement.type != "import_statement":
            yield from ((name, text_of(statement)) for name in sorted(self.declared(statement)))
            return
        start = "import type" if text_of(statement).startswith("import type ") else "import"
        for node in walk(statement, lambda node: node.type not in ("import_specifier", "namespace_import")):
            if node.type in ("import_specifier", "namespace_import", "identifier"):
                taken = f"{{ {text_of(node)} }}" if node.type == "import_specifier" else text_of(node)
                yield text_of(node).split()[-1], f"{start} {taken} from {field_text(statement, 'source')};"


def _moved(imports: str, old: str, new: str) -> str:
    """Rewrite relative imports for a file in another folder."""

    def rewritten(found: re.Match[str]) -> str:
        path = posixpath.relpath(posixpath.join("/", old, found[2]), f"/{new}")
        return f"{found[1]}{path if path.startswith('.') else f'./{path}'}{found[1]}"

    return imports if old == new else re.sub(r"""(["'])(\.\.?(?:/.*?)?)\1""", rewritten, imports)


def _test(test: str, name: str, difference: Difference, expects: bool) -> str:
    after, observed = difference.after, difference.observed
    waits = observed.startswith("await ")
    if after.raises:
        message = json.dumps(after.text.partition(": ")[2], ensure_ascii=False)
        call = f"{'async ' * waits}() => {observed}"
        if expects:
            check = f"{'await ' * waits}expect({call}){'.rejects' * waits}.toThrow({message});"
        else:
            check = (
                f"{'await assert.rejects' if waits else 'assert.throws'}({call}, {{ message: {message} }});"
            )
    else:
        check = f"expect({observed}).toEqual({after.literal});"
        check = check if expects else f"assert.deepStrictEqual({observed}, {after.literal});"
    body = "\n".join(filter(None, [f"// {history(difference)}", difference.setup, check]))
    opening = f'{test}("{name.replace("_", " ")}", {"async " * ("await " in body)}() => {{'
    return f"{opening}\n{textwrap.indent(body, '  ')}\n}});"
