"""Define what the search needs from a language: how its tests are written, and how to run one call."""

from __future__ import annotations

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from tree_sitter import Node

from truegreen.analysis.behaviour.comparison import Difference
from truegreen.analysis.literals.recipe import Example
from truegreen.analysis.literals.values import Literal, read_number, read_string, spelled
from truegreen.languages.external.session import REPORT
from truegreen.languages.paths import below
from truegreen.languages.syntax.nodes import Edit, text_of
from truegreen.workspace import Tree

if TYPE_CHECKING:
    from truegreen.languages.external.language import ExternalLanguage

CASES = "/* CASES */\n"  # where a driver's template takes the calls

_SCRIPT = """\
# Runs one call in a temporary copy of this folder, and prints its outcome.
copy=$(mktemp -d) && trap 'rm -rf "$copy"' EXIT || exit 2
tar -c --exclude=./.git --exclude=./node_modules --exclude=./target . | tar -x -C "$copy"
[ -d node_modules ] && ln -s "$PWD/node_modules" "$copy"
cd "$copy" && mkdir -p "$(dirname {path})" || exit 2
cat {redirect} {path} <<'END_OF_CALL'
{driver}
END_OF_CALL
export TRUEGREEN_LOG="$copy/outcome.log"
{command} >output.log 2>&1 </dev/null
grep -E '^{mark}(gave|raised) ' "$TRUEGREEN_LOG" | cut -d' ' -f3- | grep . || tail output.log
"""


class Loop(NamedTuple):
    """Names that take each row of a table in turn."""

    table: Node
    row: Node | None  # the pattern for a row
    key: Node | None = None  # and for its key, if the table is a map
    spread: Node | None = None  # the parameters that take a row's cells, if the row is a list


class Driver(NamedTuple):
    """A test that makes the calls from one test file, and reports their outcomes."""

    path: str
    test: str
    text: str  # with `CASES` in it
    appended: bool = False  # to the file that is there, and not in its place


class Dialect(ABC):
    """It is a `TestWriter` too."""

    usual_calls: int  # what fits in a few seconds, compilations included
    fractions = False  # whether a fraction can stand wherever a whole number does
    redeclares = True  # whether a block may declare one name twice
    env: Mapping[str, str] = {}  # words to add to variables, for a build that reports all its errors
    not_a_call = "(?!)"  # the start of a test's own calls: assertions, and declarations of tests
    accident: str  # the start of an error that the language raises, and not the code
    exhaustion: str  # what an error or a dying process says when memory or the stack has run out

    # Types of node.
    calls = frozenset({"call_expression"})
    blocks: frozenset[str]
    tables: frozenset[str]
    pairs: frozenset[str]  # a key, then a value
    members: frozenset[str]  # an object, then a field or an index

    def __init__(self, language: ExternalLanguage, head: Tree) -> None:
        self.language, self.grammar, self.head = language, language.grammar, head

    # Reading tests

    def readable(self, text: str) -> str:
        """Rewrite a test file so that the parser sees its calls."""
        return text

    def literal(self, node: Node) -> Literal | None:
        text = text_of(node)
        if text in ("true", "false") and node.is_named:
            return Literal.of(text == "true")
        is_negative = node.type == "unary_expression" and text.startswith("-")
        if node.type in self.grammar.numbers or is_negative:
            return read_number(text)
        return read_string(text[1:-1]) if node.type in self.grammar.strings and text[:1] == '"' else None

    @abstractmethod
    def declared(self, statement: Node) -> set[str]:
        """Return the names that a statement declares."""

    def steps(self, statement: Node) -> Sequence[Node]:
        """Return what has run once a statement is passed, such as the body of a set-up hook."""
        return [statement]

    @abstractmethod
    def loop(self, node: Node) -> Loop | None: ...

    def fields(self, table: Node) -> Sequence[str]:
        """Return the names of a table's columns, where rows may give cells by position."""
        return []

    def absent(self, table: Node, key: str) -> str | None:
        """Return the value of a cell that a row leaves out."""
        return None

    def observed(self, call: Node) -> Node | None:
        """Return the expression around a call whose value is worth comparing."""
        return call

    def own_imports(self, root: Node) -> set[str]:
        """Return the names that a test file gives to the project's code, beyond those that the code has."""
        return set()

    def is_import(self, statement: Node) -> bool:
        return False

    @abstractmethod
    def imports(self, call: Node, words: Collection[str], new: Collection[str]) -> Iterator[str]:
        """Yield what a file needs for code with these words, without the `new` names that the base lacks."""

    @abstractmethod
    def is_public(self, definition: Node, name: str) -> bool: ...

    def wrapper(self) -> tuple[str, str]:
        """Return what makes statements a whole file, before and after them."""
        return "", ""

    # Running calls

    def spell(self, literal: Literal) -> str:
        return spelled(literal)

    def statements(self, setup: Sequence[str], observed: str) -> str:
        return "\n".join(f"{statement};" for statement in setup)

    @abstractmethod
    def marker(self, root: Node, name: str) -> list[Edit]:
        """Declare the function that reports a number once in each call. The edits move no line."""

    @abstractmethod
    def driver(self, file: str, number: int, imports: Sequence[str]) -> Driver: ...

    @abstractmethod
    def case(self, number: int, setup: Sequence[str], observed: str) -> str: ...

    @abstractmethod
    def command(self, driver: Driver) -> str:
        """Return the shell command that runs a driver from the project's folder."""

    def comparable(self, before: str, after: str) -> bool:
        return True

    def script(self, example: Example) -> str:
        driver = self.driver(example.recipe.file, 0, example.recipe.imports)
        return _SCRIPT.format(
            path=shlex.quote(below(self.language.project.root, driver.path)),
            redirect=">>" if driver.appended else ">",
            driver=driver.text.replace(CASES, self.case(0, *example.source(self.spell)) + "\n").rstrip(),
            command=self.command(driver),
            mark=REPORT,
        )

    # Writing tests

    def can_state(self, difference: Difference) -> bool:
        return bool(difference.after.literal or difference.after.raises)

    @abstractmethod
    def path_for(self, difference: Difference) -> str: ...

    @abstractmethod
    def source(self, path: str, tests: Mapping[str, Difference]) -> str: ...

    def text(self, path: str) -> str:
        return (self.language.store.read(self.head, path) or b"").decode("utf-8-sig", errors="replace")


def template(name: str) -> str:
    return files(f"{__package__}.dialects").joinpath(f"{name}.txt").read_text("utf-8")


def words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d][\w$]*|\$[\w$]*", text))


def all_imports(tests: Mapping[str, Difference]) -> list[str]:
    """Return the imports of these examples, which `search` joins by blank lines."""
    return list(dict.fromkeys(part for each in tests.values() for part in each.imports.split("\n\n") if part))
