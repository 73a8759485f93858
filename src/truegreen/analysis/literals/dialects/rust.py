"""Read and write Rust's tests."""

from __future__ import annotations

import re
import shlex
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from tree_sitter import Node

from truegreen.analysis.behaviour.comparison import Difference
from truegreen.analysis.literals.dialect import Dialect, Driver, Loop, all_imports, template, words_in
from truegreen.analysis.literals.dialects.rust_macros import with_macros_expanded
from truegreen.analysis.literals.values import Literal, read_string, spelled
from truegreen.analysis.pinning.writer import history
from truegreen.languages.paths import below, join
from truegreen.languages.rust.items import items_in
from truegreen.languages.splicing import lookup, read_toml
from truegreen.languages.syntax.nodes import Edit, after, ancestors, field_text, text_of

_STRING = r'"(?:\\.|[^"\\])*"'
_HELPERS = (
    "function_item",
    "struct_item",
    "enum_item",
    "impl_item",
    "const_item",
    "static_item",
    "type_item",
)


class RustDialect(Dialect):
    usual_calls = 600
    not_a_call = r"(debug_)?assert|(Some|Ok|Err)\("
    accident = (
        r"panic: (attempt to |index out of|(start |end )?byte index|range (start|end)|slice index"
        r"|begin <= end"
        r"|called `|capacity overflow|internal error|not (yet )?implemented|already (mutably )?borrowed)"
    )
    exhaustion = r"memory allocation of \d+ bytes failed|has overflowed its stack"
    blocks = frozenset({"block"})
    tables = frozenset({"array_expression", "tuple_expression", "field_initializer_list"})
    pairs = frozenset({"field_initializer"})
    members = frozenset({"field_expression"})

    def readable(self, text: str) -> str:
        """Make assertions and tables plain code, since the parser does not look into a macro's arguments."""
        text = with_macros_expanded(self.grammar, text)
        text = re.sub(r"\b(assert(_eq|_ne)?)!(?=\s*\()", r"\1", text)
        return re.sub(r"\bvec!(?=\s*\[\s*(\(|\w+ \{))", "", text)

    def literal(self, node: Node) -> Literal | None:
        if node.type == "raw_string_literal" and (
            raw := re.fullmatch(r'r(#*)"(.*)"\1', text_of(node), re.DOTALL)
        ):
            return read_string(raw[2], raw=True)
        return super().literal(node)

    def spell(self, literal: Literal) -> str:
        return spelled(literal, "\\u{%x}")

    def declared(self, statement: Node) -> set[str]:
        if statement.type in ("const_item", "static_item"):
            return {field_text(statement, "name")}
        names = words_in(field_text(statement, "pattern")) if statement.type == "let_declaration" else set()
        return names - {"mut", "ref", "_"}

    def loop(self, node: Node) -> Loop | None:
        table = node.child_by_field_name("value") if node.type == "for_expression" else None
        return table and Loop(table, node.child_by_field_name("pattern"))

    def observed(self, call: Node) -> Node | None:
        """Follow a chain of methods, since an iterator or an adapter may show nothing until its end."""
        while (member := call.parent) and member.type == "field_expression":
            outer = (
                member.parent.parent
                if member.parent and member.parent.type == "generic_function"
                else member.parent
            )
            if (
                not outer
                or outer.type != "call_expression"
                or re.match("unwrap|expect|is_", field_text(member, "field"))
            ):
                break
            call = outer
        return call

    def imports(self, call: Node, words: Collection[str], new: Collection[str]) -> Iterator[str]:
        """Yield every `use`, since a trait is needed without being named, and the helpers that are named."""
        holders = [
            outer for outer in ancestors(call) if outer.type in ("block", "declaration_list", "source_file")
        ]
        module = next(outer for outer in holders if outer.type != "block")
        for use in (part for outer in holders[: holders.index(module) + 1] for part in outer.named_children):
            if use.type == "use_declaration" and (text := _without(text_of(use), new)):
                yield (
                    text.replace("use super::", "use super::super::")
                    if module.type == "source_file"
                    else text
                )
        helpers = [item for item in items_in(module) if item.node.type in _HELPERS and not item.for_tests]
        needed = set(words)
        while item := next((each for each in helpers if self.grammar.name_of(each.node) in needed), None):
            helpers.remove(item)
            needed |= words_in(text_of(item.node))
            text = textwrap.dedent(" " * item.node.start_point[1] + text_of(item.node))
            yield re.sub(r"\b(assert(_eq|_ne)?)(?=\s*\()", r"\1!", f"{item.attribute_text}\n{text}".lstrip())

    def is_public(self, definition: Node, name: str) -> bool:
        owner = definition.parent.parent if definition.parent else None
        of_trait = owner is not None and (owner.type == "trait_item" or bool(field_text(owner, "trait")))
        is_program = not self.text(join(self.language.project.root, "src/lib.rs"))
        is_program &= bool(self.text(join(self.language.project.root, "src/main.rs")))
        return of_trait or is_program or text_of(definition).startswith("pub ")

    def wrapper(self) -> tuple[str, str]:
        return "fn f() {\n", "}\n"

    def marker(self, root: Node, name: str) -> list[Edit]:
        return [after(root, template("rust_marker").replace("NAME", name))]

    def driver(self, file: str, number: int, imports: Sequence[str]) -> Driver:
        text = template("rust_driver").replace("IMPORTS", "\n".join(imports))
        return Driver(file, f"{file}::truegreen_calls::truegreen_calls", text, appended=True)

    def case(self, number: int, setup: Sequence[str], observed: str) -> str:
        before = self.statements(setup, observed)
        return f'({number}, || {{ {before} tg_say("ready", ""); tg_gave(&{observed}); }}),'

    def command(self, driver: Driver) -> str:
        manifest = below(self.language.project.root, self._manifest(driver.path))
        return f"cargo test --offline --tests --manifest-path {shlex.quote(manifest)} truegreen_calls"

    def comparable(self, before: str, after: str) -> bool:
        """`Debug` shows private fields. One type with other fields is no difference to a caller."""
        old, new = (re.sub(_STRING, "", text) for text in (before, after))
        same_type = "{" in old and old.partition("{")[0] == new.partition("{")[0]
        return not same_type or re.findall(r"\w+:", old.partition("[")[0]) == re.findall(
            r"\w+:", new.partition("[")[0]
        )

    def path_for(self, difference: Difference) -> str:
        return str(PurePosixPath(self._manifest(difference.test)).parent / "tests" / "pinned.rs")

    def source(self, path: str, tests: Mapping[str, Difference]) -> str:
        """Write an integration test, so that no source file is edited. It reaches public items alone."""
        manifest = read_toml(self.text(self._manifest(next(iter(tests.values())).test)).encode())
        crate = str(lookup(manifest, "lib.name") or lookup(manifest, "package.name")).replace("-", "_")
        imports = all_imports(tests)
        uses = [line for line in imports if not re.match(r"use (super|crate)::", line)]
        if uses != imports or any("/tests/" not in f"/{each.test}" for each in tests.values()):
            library = self.text(self._manifest(path).replace("Cargo.toml", "src/lib.rs"))
            stems = dict.fromkeys(
                PurePosixPath(each.test.removesuffix("/mod.rs")).stem for each in tests.values()
            )
            modules = [f"::{stem}" for stem in stems if re.search(rf"\bpub mod {re.escape(stem)};", library)]
            uses[:0] = [f"use {crate}{module}::*;" for module in modules or [""]]
        return "\n\n".join(["\n".join(uses), *(self._test(*test) for test in tests.items())]) + "\n"

    def _test(self, name: str, difference: Difference) -> str:
        after, observed, attributes = difference.after, difference.observed, "#[test]"
        if after.raises:
            attributes += (
                f"\n#[should_panic(expected = {self.spell(Literal.of(after.text.removeprefix('panic: ')))})]"
            )
            check = f"let _ = {observed};"
        elif re.fullmatch(rf"{_STRING}|-?[\d.]+|true|false", after.text):
            check = f"assert_eq!({observed}, {after.text});"
        else:
            check = f'assert_eq!(format!("{{:?}}", {observed}), {self.spell(Literal.of(after.text))});'
        body = "\n".join(filter(None, [f"// {history(difference)}", difference.setup, check]))
        return f"{attributes}\nfn {name}() {{\n{textwrap.indent(body, '    ')}\n}}"

    def _manifest(self, path: str) -> str:
        manifests = (str(folder / "Cargo.toml") for folder in PurePosixPath(path).parents)
        return next((manifest for manifest in manifests if self.text(manifest)), "Cargo.toml")


def _without(use: str, names: Collection[str]) -> str:
    for name in words_in(use).intersection(names):
        use = re.sub(rf"(?<=[{{,])\s*{name}\s*(,|(?=\}}))", "", use)
    return "" if words_in(use).intersection(names) else use
