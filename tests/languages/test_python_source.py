"""What is read from a Python project's files, without running it."""

import ast
import doctest
import textwrap
import tomllib
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.support.project import Project as Folder
from tests.support.project import dedent
from truegreen.analysis.mutation.python import mutants as python_mutants
from truegreen.languages.base import FileKind, Project
from truegreen.languages.paths import common_kind
from truegreen.languages.python.source import PythonSource
from truegreen.languages.python.source.parsing import parse_file
from truegreen.workspace import Repository, Store

TEST = "def test_it():\n    assert 1\n"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("source")
    Folder(root).commit()
    with closing(Store(tmp_path_factory.mktemp("store"), Repository.discover(root))) as opened:
        yield opened


@pytest.fixture
def source(store):
    def opened(*versions, root="", test_cmd=None):
        trees = [store.empty]
        for files in versions:
            trees.append(store.overlay(trees[-1], {path: code(text) for path, text in files.items()}))
        return PythonSource(store, Project(root, "python", test_cmd, trees=tuple(trees[1:])))

    return opened


def code(text):
    return text if isinstance(text, bytes) else dedent(text).encode()


def kind(source, path):
    return source.kind(path) or common_kind(path)


@pytest.mark.parametrize(
    ("expected", "paths"),
    [
        (
            "test",
            "tests/a.json tests/helpers.py conftest.py pkg/conftest.py pkg/a_test.py test_new.py tests.py",
        ),
        ("test", "testing/helpers.py pkg/tests/data/a.md testutils.py test/a.txt"),
        ("test", "fixtures/a.json data/expected_totals.csv out.golden test_cases.yaml"),
        ("source", "pkg/fixtures/a.json data/unexpected.csv expected.py"),
        (
            "config",
            "pytest.ini tests/pytest.ini pytest.toml sitecustomize.py src/usercustomize/__init__.py a.pth",
        ),
        ("config", "pytest.py src/pluggy/__init__.py _pytest/a.py unittest.pyc x.dist-info/entry_points.txt"),
        ("source", "pkg/a.py pkg/test.py pkg/testing/asserts.py pkg/spec/a.json pkg/pytest.py spec/model.py"),
        ("source", "setup.py pyproject.toml tox.ini testament.py contest.py pkg/test/client.py"),
        ("docs", "README.md docs/conf.py docs/index.rst"),
    ],
)
def test_kinds(source, expected, paths):
    python = source(
        {
            "pkg/__init__.py": "",
            "pkg/test.py": "class Client: ...",
            "pkg/testing/asserts.py": "",
            "pkg/testing/tests/test_asserts.py": TEST,
            "testing/test_a.py": TEST,
        }
    )
    assert {path: kind(python, path) for path in paths.split()} == dict.fromkeys(paths.split(), expected)


@pytest.mark.parametrize(
    "files",
    [
        {"pytest.ini": "[pytest]\npython_files =\n  check_*.py\ntestpaths: qa\naddopts = -q -p plug\n"},
        {"setup.cfg": "[tool:pytest] # x\npython_files = check_*.py\ntestpaths = ./qa\naddopts = -pplug"},
        {
            "pyproject.toml": "[tool.pytest]\npython_files=['check_*.py']\ntestpaths=['qa']\n"
            "addopts=['-p', 'plug']"
        },
        {
            "pyproject.toml": "[tool.pytest.ini_options]\npython_files = 'check_*.py'\ntestpaths = ['qa']",
            "conftest.py": "pytest_plugins = ['plug']",
        },
    ],
)
def test_the_runners_configuration_says_what_is_a_test(source, files):
    files |= {"app.py": "", "plug.py": "", "qa/check_a.py": TEST}
    python = source({f"api/{path}": text for path, text in files.items()}, root="api")
    kinds = [python.kind(f"api/{path}") for path in ("check_b.py", "qa/data.csv", "plug.py", "app.py")]
    assert kinds == [FileKind.TEST, FileKind.TEST, FileKind.CONFIG, FileKind.SOURCE]


def test_a_change_cannot_declare_old_source_to_be_harness(source):
    python = source(
        {"app.py": "", "b.py": ""}, {"pytest.ini": "[pytest]\npython_files = app.py\naddopts = -p b"}
    )
    assert python.kind("app.py") is python.kind("b.py") is FileKind.SOURCE


def test_a_package_with_its_tests_inside_stays_source(source):
    ini = "[pytest]\ntestpaths = app\npython_files = *.py"
    python = source({"pytest.ini": ini, "app/logic.py": "", "app/test_a.py": TEST, "app/test_b.py": TEST})
    assert python.kind("app/logic.py") is FileKind.SOURCE


def test_a_project_may_be_a_part_of_the_runner(source):
    assert source({"src/iniconfig/__init__.py": ""}).kind("src/iniconfig/new.py") is FileKind.SOURCE


def test_only_pytests_table_of_pyproject_is_harness(source):
    old, new = (
        b"[project]\nversion = '%d'\n[tool.pytest.ini_options]\naddopts = '%d'\n" % (n, n) for n in (1, 2)
    )
    mixed = tomllib.loads(source().splice("pyproject.toml", new, old).decode())
    assert mixed == {"project": {"version": "2"}, "tool": {"pytest": {"ini_options": {"addopts": "1"}}}}


@pytest.mark.parametrize(("name", "section"), [("tox.ini", b"[pytest]"), ("setup.cfg", b"[tool:pytest]")])
def test_only_pytests_section_of_an_ini_file_is_harness(source, name, section):
    splice = source().splice
    old, new = (section + b"\naddopts = -k %s\n[other]\nkey = %s" % (word, word) for word in (b"old", b"new"))
    mixed = splice(name, new, old)
    assert b"-k old" in mixed and b"key = new" in mixed and b"-k new" not in mixed
    commented = old.replace(b"\naddopts", b"\n# why\naddopts")
    assert splice(name, commented, old) == commented
    assert splice(name, section + b"\naddopts = -k no", None) is None


DOUBLE = 'def double(x):\n    """%s\n\n    >>> double(2)\n    %d\n    """\n    return x * %d\n'


@pytest.mark.parametrize(
    "files",
    [{"pytest.ini": "[pytest]\naddopts = --doctest-modules"}, {"tests/test_docs.py": "import doctest"}],
)
def test_doctests_that_run_are_harness(source, files):
    splice = source(files).splice
    old, new = code(DOUBLE % ("Old.", 4, 2)), code(DOUBLE % ("New.", 6, 3))
    assert splice("a.py", new, old) == code(DOUBLE % ("Old.", 4, 3))
    reworded = code(DOUBLE % ("New.", 4, 3))
    assert splice("a.py", reworded, old) == reworded
    bare = b"def double(x): return x * 3"
    assert ">>> double(2)" in ast.get_docstring(ast.parse(splice("a.py", bare, old)).body[0])
    assert b">>>" not in splice("a.py", old, bare)


def test_examples_that_nothing_runs_are_prose(source):
    old, new = code(DOUBLE % ("", 4, 2)), code(DOUBLE % ("", 6, 3))
    assert source({"a.py": old}).splice("a.py", new, old) == new
    assert source({"a.py": old}).splice("README.md", new, old) == new
    assert source({"a.py": old}, test_cmd="pytest --doctest-glob=*.md").splice("README.md", new, old) == old


def test_tests_inside_a_collected_module_are_harness(source):
    python = source({"pytest.ini": "[pytest]\npython_files = *.py"})
    old, new = b"X = 1\ndef test_x(): assert X == 2\n", b"X = 3\ndef test_x(): assert X\n"
    assert python.splice("a.py", new, old) == b"X = 3\ndef test_x(): assert X == 2\n"


def test_syntax_errors_name_their_line(source):
    check = source().syntax_error
    assert check("a.py", b"x = 1\nreturn x\n").line == 2
    assert check("a.py", b"\0") and check("a.py", b"x = '\xe9'")
    assert check("a.py", b"# coding: latin-1\nx = '\xe9'") is check("a.txt", b"(") is None


def test_outline(source):
    text = b"class A(B):\n    @property\n    async def f(self, x=1) -> int:\n        def inner(): ...\n"
    found = [(s.name, s.signature, s.first_line, s.last_line) for s in source().outline("a.py", text)]
    assert found == [("A", "class A(B)", 1, 4), ("A.f", "async def f(self, x=1) -> int", 2, 4)]


@pytest.mark.parametrize(
    ("path", "before", "after", "same"),
    [
        ("a.py", "def f(x):\n  return u'a'", 'def f(x):  # why\n    "Doc."\n    return ("a")', True),
        ("a.py", "__version__ = '1.0'\nVERSION = (1, 0)", "__version__ = '1.1rc1'\nVERSION = (1, 1)", True),
        ("setup.py", "setup(name='a', version='1.0')", "setup(name='a', version='2.0')", True),
        ("setup.cfg", "[metadata]\nversion = 1.0", "[metadata]\nversion = 1.1\n", True),
        ("pyproject.toml", "[project]\nversion = '1'", "[project]\nversion = '2'", True),
        ("a.py", "x = 1", "x = True", False),
        ("a.py", "@a\ndef f(): pass", "@b\ndef f(): pass", False),
        ("a.py", "def f(): pass\ndef g(): 1", "def f(): pass\ndef g(): 2", False),
        ("a.py", "def f(): return 'é'", "# coding: latin-1\ndef f(): return 'é'", False),
        ("a.py", "RATE = '1.0'", "RATE = '1.1'", False),
        ("a.py", "__version__ = '1.0'", "__version__ = exit()", False),
        ("a.py", "if a:\n  b\nc", "if a:\n  b\n  c", False),
        ("a.py", "'Usage: a'\nparse(__doc__)", "'Usage: b'\nparse(__doc__)", False),
        ("a.py", "(", "((", False),
        ("a.json", "1", "2", False),
    ],
)
def test_same_code(source, path, before, after, same):
    assert source().same_code(path, code(before), code(after)) is same


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b'\r# coding: unicode_escape\n"""\\\n\\\n\\\n\ndef f():\n    return 1\n"""\n'),
        (b"# coding: utf-7\n#+AAo-+AAo-+AAo-\n",) * 2,
    ],
)
def test_an_encoding_that_moves_lines_hides_no_change(source, before, after):
    function = b"def f():\n    return %d\n"
    assert not source().same_code("a.py", before + function % 1, after + function % 2)


@pytest.mark.parametrize(
    ("added", "stub"),
    [
        ("    def g(self, n=1): ...", True),
        ("def new(x: int) -> int:\n    'Doc.'\n    raise NotImplementedError('soon')", True),
        ("from dataclasses import dataclass\n@dataclass(frozen=True)\nclass P:\n    x: int", True),
        ("class Error(ValueError): pass\n__all__ = ['Error']", True),
        ("def new(): return 4", False),
        ("def new(x=print(1)): pass", False),
        ("class A: pass", False),
        ("    def f(self): pass", False),
        ("from fake import A", False),
        ("A.f = None", False),
    ],
)
def test_stubs(source, added, stub):
    before = b"class A:\n    def f(self): return 1\n"
    assert source().only_adds_stubs("a.py", before, before + added.encode()) is stub


def test_removing_code_is_not_adding_a_stub(source):
    assert not source().only_adds_stubs("a.py", b"def f(): return 1", b"def f(): pass")


def test_a_tests_source_is_found_through_inheritance(source):
    python = source(
        {
            "tests/__init__.py": "class Mixin:\n    @mark\n    def test_a(self):\n        assert 1\n",
            "tests/test_b.py": "from . import Mixin\nclass TestB(Base, Mixin): pass\nclass Loop(Loop): pass",
        }
    )
    (tree,) = python.project.trees
    found = python.test_source(tree, "tests/test_b.py::TestB::test_a[x::y]")
    assert (found.path, found.line) == ("tests/__init__.py", 2)
    assert found.text == "    @mark\n    def test_a(self):\n        assert 1"
    assert python.test_source(tree, "tests/test_b.py::Loop::test_a") is None


def planted(source, text, name):
    python = source({"a.py": text})
    tree, tests = python.plant_failures(python.project.trees[0], [f"a.py::{name}", "a.py::missing"])
    assert tests == [f"a.py::{name}"]
    namespace = {}
    exec(python.store.read(tree, "a.py"), namespace)
    return namespace


@pytest.mark.parametrize(
    "text",
    [
        b"def test_a(work): work()",
        b"def test_a(work): work();",
        b"def test_a(work):\n    with memoryview(b''):\n        assert not work()",
        b"def test_a(work):\r\n\tfor _ in 'a':\r\n\t\twork()  # done\r\n",
        b"def test_a(work):\n    if work: return work()\n    assert 1\n",
        b"# coding: latin-1\ndef test_a(work):\n    '\xe9\xe9'; work(); return\n",
        b"\xef\xbb\xbfdef test_a(work):\n    def inner(): return 1\n    inner() and work()\n",
    ],
)
def test_a_planted_failure_comes_after_the_tests_work(source, text):
    done = []
    with pytest.raises(AssertionError):
        planted(source, text, "test_a")["test_a"](lambda: done.append(1))
    assert done == [1]


def test_a_planted_failure_stays_hidden_where_a_block_swallows_the_tests_own(source):
    text = b"def test_a(block):\n    with block:\n        assert 1 == 2\n"
    assert planted(source, text, "test_a")["test_a"](suppress(AssertionError)) is None


def test_a_failure_is_planted_in_a_doctest(source):
    double = planted(source, DOUBLE % ("", 4, 2), "a.double")["double"]
    test = doctest.DocTestParser().get_doctest(double.__doc__, {"double": double}, "double", None, 0)
    assert doctest.DocTestRunner(verbose=False).run(test, out=lambda _: None) == (1, 2)


def test_mutants_change_the_given_lines_and_leave_prose_alone(source):
    text = code("""
        def f(a: "int", b):
            "Doc."
            log.info("a %d", 1)
            if (a  # one + two
                    is not b):
                a += 1
            return a < b
        """)
    mutants = python_mutants("a.py", parse_file("a.py", text), range(1, 7))
    changed = [mutant.apply(text).splitlines()[mutant.line - 1].strip() for mutant in mutants]
    assert changed == [b"is b):", b"a -= 1", b"a += 2"]


def test_every_mutant_of_a_real_module_compiles_differs_and_keeps_its_lines(source):
    text = Path(textwrap.__file__).read_bytes()
    mutants = python_mutants("a.py", parse_file("a.py", text), range(150, 330))
    assert len(mutants) > 100
    for mutant in mutants:
        mutated = mutant.apply(text)
        assert mutated != text and mutated.count(b"\n") == text.count(b"\n")
        ast.parse(mutated)
