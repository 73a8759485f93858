"""Read and write Go's tests."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence

from tree_sitter import Node

from truegreen.analysis.behaviour.comparison import Difference
from truegreen.analysis.literals.dialect import Dialect, Driver, Loop, all_imports, template, words_in
from truegreen.analysis.literals.values import Literal, read_string
from truegreen.analysis.pinning.writer import history
from truegreen.languages.paths import below, folder_of, join
from truegreen.languages.syntax.nodes import Edit, after, ancestors, field_text, text_of, walk

_MARKER_IMPORTS = '; import (truegreen_os "os"; truegreen_strconv "strconv"; truegreen_sync "sync")'
_ZEROS = {"string": '""', "bool": "false", "u?int.*|float.*|byte|rune": "0", r"[*\[].*|map\[.*|error": "nil"}


class GoDialect(Dialect):
    usual_calls = 800
    env = {"GOFLAGS": "-gcflags=-e -vet=off"}  # noqa: RUF012
    not_a_call = r"(t|b|tb|f\.(Add|Fuzz)|fmt|assert|require|err|reflect)\b"
    accident = r"panic: (runtime error|assignment to entry in nil map|interface conversion)"
    exhaustion = r"fatal error: (runtime: )?(out of memory|stack overflow)"
    blocks = frozenset({"statement_list"})
    tables = frozenset({"literal_value"})
    pairs = frozenset({"keyed_element"})
    members = frozenset({"selector_expression", "index_expression"})

    def literal(self, node: Node) -> Literal | None:
        if node.type == "raw_string_literal":
            return read_string(text_of(node)[1:-1], raw=True)
        return super().literal(node)

    def declared(self, statement: Node) -> set[str]:
        if statement.type == "short_var_declaration":
            return words_in(field_text(statement, "left")) - {"_"}
        if statement.type not in ("var_declaration", "const_declaration", "type_declaration"):
            return set()
        specs = (
            node for node in walk(statement, lambda n: not n.type.endswith("_spec")) if "_spec" in node.type
        )
        return {text_of(name) for spec in specs for name in spec.children_by_field_name("name")}

    def steps(self, statement: Node) -> Sequence[Node]:
        first = statement.child_by_field_name("initializer") if statement.type == "if_statement" else None
        return [first or statement]

    def loop(self, node: Node) -> Loop | None:
        clause = next((part for part in node.named_children if part.type == "range_clause"), None)
        names, table = (clause and clause.child_by_field_name(field) for field in ("left", "right"))
        if not names or not table:
            return None
        key, *row = names.named_children
        return Loop(table, row[0] if row else None, key)

    def fields(self, table: Node) -> Sequence[str]:
        return list(self._columns(table))

    def absent(self, table: Node, key: str) -> str | None:
        kind = self._columns(table).get(key, "")
        return next((zero for pattern, zero in _ZEROS.items() if re.fullmatch(pattern, kind)), None)

    def observed(self, call: Node) -> Node | None:
        is_statement = call.parent is not None and re.match(
            "(expression|defer|go)_statement", call.parent.type
        )
        return None if is_statement else call  # it may have no value

    def imports(self, call: Node, words: Collection[str], new: Collection[str]) -> Iterator[str]:
        root = list(ancestors(call))[-1]
        for spec in walk(root, lambda node: node == root or node.type.startswith("import")):
            if spec.type == "import_spec":
                last = re.sub(r"[/.]v\d+$", "", field_text(spec, "path")[1:-1]).rpartition("/")[2]
                name = field_text(spec, "name") or re.sub(r"^go-|[-.]go$|-", "", last)
                yield from [text_of(spec)] if name in (".", "_") or name in words else []

    def is_public(self, definition: Node, name: str) -> bool:
        is_program = re.search(r"^package main\b", text_of(definition.parent), re.MULTILINE)
        return name[:1].isupper() or bool(is_program)

    def wrapper(self) -> tuple[str, str]:
        return "package p\nfunc f() {\n", "}\n"

    def statements(self, setup: Sequence[str], observed: str) -> str:
        """Stop at an error, and use each variable, since Go insists on that."""
        lines = []
        for at, statement in enumerate(setup):
            declared = re.match(r"([\w, ]+?) *:=", statement)
            names = sorted(words_in(declared[1]) - {"_"}) if declared else []
            later = words_in(" ".join([*setup[at + 1 :], observed]))
            lines += [statement, *(f"_ = {name}" for name in names if name not in (*later, "err"))]
            lines += ["if err != nil {\n\tpanic(err)\n}"] if "err" in names else []
        return "\n".join(lines)

    def marker(self, root: Node, name: str) -> list[Edit]:
        clause = next(node for node in root.named_children if node.type == "package_clause")
        return [after(clause, _MARKER_IMPORTS), after(root, template("go_marker").replace("NAME", name))]

    def driver(self, file: str, number: int, imports: Sequence[str]) -> Driver:
        name, path = f"Truegreen{number}", join(folder_of(file), f"truegreen_{number}_test.go")
        header = [self._package(file), *(f"import {spec}" for spec in imports), ""]
        return Driver(
            path, f"{path}::Test{name}", "\n".join(header) + template("go_driver").replace("NAME", name)
        )

    def case(self, number: int, setup: Sequence[str], observed: str) -> str:
        body = f"{self.statements(setup, observed)}\ntg_ready(); tg_gave({observed})".lstrip()
        return f"tg_run({number}, func(tg_ready func(), tg_gave func(...interface{{}})) {{ {body} }})"

    def command(self, driver: Driver) -> str:
        folder = below(self.language.project.root, folder_of(driver.path))
        return f"go test -vet=off -count=1 -run TestTruegreen {shlex.quote(f'./{folder}')}"

    def path_for(self, difference: Difference) -> str:
        return posixpath.join(folder_of(difference.test), "pinned_test.go")

    def source(self, path: str, tests: Mapping[str, Difference]) -> str:
        specs = sorted({'"fmt"', '"testing"', *all_imports(tests)}, key=lambda spec: spec.split()[-1])
        imports = "import (\n" + "".join(f"\t{spec}\n" for spec in specs) + ")"
        # A package has one name space, which an earlier file of pinned tests shares.
        prefix = posixpath.basename(path).removesuffix("_test.go")
        bodies = [_test(f"{prefix}_{name}", difference) for name, difference in tests.items()]
        return "\n\n".join([self._package(next(iter(tests.values())).test), imports, *bodies]) + "\n"

    def _package(self, file: str) -> str:
        clause = re.search(r"^package \w+", self.text(file), re.MULTILINE)
        return clause[0] if clause else ""

    def _columns(self, table: Node) -> dict[str, str]:
        """Return the type of each field of a table's rows."""
        kind = table.parent.child_by_field_name("type") if table.parent else None
        named = words_in(text_of(kind))
        root = [table, *ancestors(table)][-1]
        declared = (n for n in walk(root) if n.type == "type_spec" and field_text(n, "name") in named)
        for holder in filter(None, [kind, *([] if "struct" in named else declared)]):
            if struct := next((node for node in walk(holder) if node.type == "field_declaration_list"), None):
                fields = struct.named_children
                return {
                    text_of(n): field_text(f, "type")
                    for f in fields
                    for n in f.children_by_field_name("name")
                }
        return {}


def _test(name: str, difference: Difference) -> str:
    after = difference.after
    expected = after.literal or json.dumps(after.text.removeprefix("panic: "), ensure_ascii=False)
    actual = "recover()" if after.raises else difference.observed
    fail = 't.Errorf("got %q, want %q", got, want)'
    check = f"if got, want := fmt.Sprint({actual}), {expected}; got != want {{\n\t{fail}\n}}"
    if after.raises:
        check = f"defer func() {{\n{textwrap.indent(check, chr(9))}\n}}()\nfmt.Print({difference.observed})"
    body = "\n".join(filter(None, [f"// {history(difference)}", difference.setup, check]))
    title = "".join(word.title() for word in re.findall(r"[^\W_]+", name))
    return f"func Test{title}(t *testing.T) {{\n{textwrap.indent(body, chr(9))}\n}}"
