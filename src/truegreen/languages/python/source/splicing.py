"""Combine one version's source with another's harness, in shared configuration, doctests and inline tests."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from truegreen.languages.python.source.configuration import MANIFESTS, SHARED_INI, split_ini, without_comments
from truegreen.languages.python.source.kinds import Kinds
from truegreen.languages.python.source.offered_code import bound_names, is_test, one_import_each
from truegreen.languages.python.source.parsing import (
    Declaration,
    Edit,
    Module,
    assigned_names,
    declarations,
    docstring,
    edited,
    first_line,
    is_python,
    parse,
)

Scope = ast.Module | Declaration
T = TypeVar("T")


def splice(kinds: Kinds, path: str, source: bytes | None, harness: bytes | None) -> bytes | None:
    name = path.rpartition("/")[2]
    if manifest := next((manifest for manifest in MANIFESTS if manifest.is_at(path)), None):
        return manifest.splice(source, harness)
    if name in SHARED_INI:
        return _splice_ini(source, harness, SHARED_INI[name])
    if is_python(path):
        return _splice_module(kinds, path, source, harness) if source and harness else source
    ours, theirs = ((content or b"").decode(errors="replace") for content in (source, harness))
    return harness if _examples(ours) != _examples(theirs) and kinds.holds_doctests(path) else source


def _splice_ini(source: bytes | None, harness: bytes | None, section: str) -> bytes | None:
    """The harness is pytest's section, tox's, and those from which tox takes values."""
    quoted = re.findall(r"\{\[([^]]+)\]", ((source or b"") + (harness or b"")).decode(errors="replace"))
    names = re.compile("|".join([r"tox(:tox)?|(testenv|pkgenv)(:.*)?", *map(re.escape, [section, *quoted])]))
    (ours, rest), (theirs, other_rest) = split_ini(source, names), split_ini(harness, names)
    if without_comments(ours) == without_comments(theirs):
        return source
    if without_comments(rest) == without_comments(other_rest):
        return harness
    return f"{rest}\n{theirs}".encode(errors="surrogateescape")


def _splice_module(kinds: Kinds, path: str, source: bytes, harness: bytes) -> bytes:
    """Take the tests and doctests from `harness`. A function that only one side has keeps its own doctest."""
    examples = b">>>" in source or b">>>" in harness
    inline = kinds.holds_inline_tests(path)
    ours, theirs = (parse(source), parse(harness)) if examples or inline else (None, None)
    if not ours or not theirs:
        return source
    edits = list(_test_edits(ours, theirs, inline))
    outer = [range(edit.start, edit.end) for edit in edits]
    edits += [edit for edit in _docstring_edits(ours, theirs) if not any(edit.start in o for o in outer)]
    return edited(source, edits) if edits and (inline or kinds.holds_doctests(path)) else source


def _docstring_edits(ours: Module, theirs: Module) -> Iterator[Edit]:
    others = _scopes(theirs)
    for key, scope in _scopes(ours).items():
        if key in others and scope.body and _scope_examples(scope) != _scope_examples(others[key]):
            old, new = docstring(scope), docstring(others[key])
            text = _recoded(theirs.raw(new), theirs, ours) if new else b'""'
            if old:
                yield Edit(ours.start(old), ours.end(old), text)
            else:
                first = scope.body[0]
                start = _start(ours, first)
                yield Edit(start, start, text + ours.separator(first))


def _test_edits(ours: Module, theirs: Module, inline: bool) -> Iterator[Edit]:
    """Top-level tests, and doctest's `__test__` table. Those of one side alone are dropped or appended."""
    old, new = _tests(ours, inline), _tests(theirs, inline)
    texts = {
        key: _recoded(theirs.content[_start(theirs, n) : theirs.end(n)], theirs, ours)
        for key, n in new.items()
    }
    for key, node in old.items():
        if key not in new or ast.dump(node) != ast.dump(new[key]):
            yield Edit(_start(ours, node), ours.end(node), texts.get(key, b""))
    imports = [_recoded(text, theirs, ours) for text in _missing_imports(ours, theirs, new.values())]
    if added := [*imports, *(text for key, text in texts.items() if key not in old)]:
        yield Edit(len(ours.content), len(ours.content), b"\n\n".join([b"", *added]) + b"\n")


def _missing_imports(ours: Module, theirs: Module, tests: Iterable[ast.stmt]) -> Iterator[bytes]:
    """Yield the imports that the other side's tests need. Without them a test would fail for no fault."""
    used = {node.id for test in tests for node in ast.walk(test) if isinstance(node, ast.Name)}
    used -= bound_names(ours.tree)
    for node in one_import_each(theirs.tree.body):
        if isinstance(node, ast.Import | ast.ImportFrom) and used & bound_names(node):
            # What only the other side's source defines must not keep this module from loading.
            yield f"try:\n    {ast.unparse(node)}\nexcept ImportError:\n    pass".encode(theirs.encoding)


def _tests(module: Module, inline: bool) -> dict[tuple[str, int], ast.stmt]:
    named = [
        (node.name if isinstance(node, Declaration) else "__test__", node)
        for node in module.tree.body
        if "__test__" in assigned_names(node) or (inline and is_test(node))
    ]
    return _numbered(named)


def _scopes(module: Module) -> dict[tuple[str, int], Scope]:
    return _numbered([("", module.tree), *declarations(module.tree)])


def _numbered(named: list[tuple[str, T]]) -> dict[tuple[str, int], T]:
    """Key each value by its name and a count, since a name can be declared twice."""
    seen: Counter[str] = Counter()
    numbered = {}
    for name, value in named:
        numbered[name, seen[name]] = value
        seen[name] += 1
    return numbered


def _start(module: Module, node: ast.stmt) -> int:
    return module.offset(first_line(node), node.col_offset)


def _recoded(text: bytes, origin: Module, destination: Module) -> bytes:
    return text.decode(origin.encoding).encode(destination.encoding, "backslashreplace")


def _scope_examples(scope: Scope) -> object:
    return _examples(ast.get_docstring(scope, clean=False) or "")


def _examples(text: str) -> object:
    """What doctest would run and expect."""
    if ">>>" not in text:
        return []
    import doctest  # it brings pdb and unittest with it

    try:
        examples = doctest.DocTestParser().get_examples(text)
    except ValueError:
        return text
    return [(example.source, example.want) for example in examples]
