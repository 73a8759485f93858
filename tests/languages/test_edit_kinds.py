"""Which edits to JavaScript, TypeScript, Go and Rust projects are code that needs a test."""

from types import SimpleNamespace

import pytest

from truegreen.languages.base import EditKind, Project
from truegreen.languages.registry import entry_for

CODE, TYPES, SAME = {EditKind.CODE}, {EditKind.TYPES}, {EditKind.COMMENTS}
DEPENDENCIES = {EditKind.DEPENDENCIES}


def kinds(path, before, after):
    entry = entry_for(path)
    language = entry.build(SimpleNamespace(store=None), Project("", entry.name))
    old, new = before.encode(), after.encode()
    return language.edit_kinds(path, old, new) or (SAME if language.same_code(path, old, new) else CODE)


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("a.ts", "(a, b) => a.c", "<T>(a: T, b?: U): V => (a as W).c!", TYPES),
        ("a.ts", "let a;", "import type { A } from 'a';\nexport interface B { a: A }\nlet a: B;", TYPES),
        ("a.ts", "import { a } from 'a'; a();", "import { a, A } from 'a'; a<A>();", TYPES),
        ("a.ts", "class A { f() {} }", "class A implements B { f(): void; private f() {} }", TYPES),
        ("a.d.ts", "", "export declare function f(): void;", TYPES),
        ("a.ts", "let a;", "import { A } from 'a'; let a: A;", CODE),
        ("a.ts", "class A { constructor(a) {} }", "class A { constructor(private a) {} }", CODE),
        ("a.ts", "class A { @inject a: B }", "class A { @inject a: C }", CODE),
        ("a.ts", "enum A { B }", "enum A { C, B }", CODE),
        ("a.ts", "f((a + b) as C * d)", "f(a + b * d)", CODE),
        ("a.js", "f('a', [1, 2])  // old", 'f(\n  "a",\n  [1, 2,],\n); // new', SAME),
        ("a.js", "f([1, 2])", "f([1, , 2])", CODE),
        ("a.js", "f([1, 2])", "f([1, 2, ,])", CODE),
        ("a.js", "for (a;;) {}", "for (;a;) {}", CODE),
        ("a.js", "function f() { return a }", "function f() { return\na }", CODE),
        ("package.json", '{"dependencies": {"a": "1"}}', '{"dependencies": {"a": "2"}}', DEPENDENCIES),
        ("package.json", '{"main": "a.js"}', '{"main": "b.js"}', CODE),
        ("go.mod", "module a\ngo 1.19\n", "module a\ngo 1.21\nrequire (\n\tb v1 // (c)\n)\n", DEPENDENCIES),
        ("go.mod", "module a\n", "module a\nreplace b => ./b\n", CODE),
        ("Cargo.toml", "[package]\n", "[package]\nrust-version = '1.70'\n", {EditKind.METADATA}),
        ("Cargo.toml", "[features]\ndefault = []\n", "[features]\ndefault = ['a']\n", CODE),
    ],
)  # fmt: skip
def test_an_edit_is_code_only_if_it_can_change_what_runs(path, before, after, expected):
    assert kinds(path, before, after) == expected
