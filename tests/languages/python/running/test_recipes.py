"""Following launchers and task runners to the test call that they make."""

import shlex

import pytest

from tests.support.project import dedent
from tests.support.verdicts import outcome
from truegreen import verify
from truegreen.languages.python.command import OTHER, resolve, without_launcher
from truegreen.languages.python.recipes.shell import Files
from truegreen.languages.python.tox import read_tox

TOX = """
[tox]
envlist = lint, py{39,311,312,313,314}-dj{main,42}
[base]
deps = mock
[testenv]
deps =
    {[base]deps}
    dj42: Django>=4.2,<5  # the oldest
    djmain: https://example.invalid/django.zip
extras = a, b
changedir = tests
setenv =
    MODE = {env:MODE:tox}
    COVERAGE_FILE = {envdir}/.coverage
    !dj42: NEW = 1
commands =
    coverage erase
    {envpython} -Werror -m coverage run --source calc -m pytest --cov {envsitepackagesdir}/calc \\
        {posargs:{toxinidir}/tests/unit}
[testenv:lint]
commands = ruff check
"""
TOX_TOML = """
[env_run_base]
set_env = { MODE = "toml" }
commands = [["pytest", { replace = "posargs", default = ["tests"], extend = true }]]
"""
NOXFILE = """
import nox
FLAGS = ["--doctest-modules"]

@nox.session(python=["3.11"])
def tests(session):
    session.install(".")
    args = session.posargs or ["tests"]
    try:
        session.run("pytest", *FLAGS, *args, env={"MODE": "nox"})
    finally:
        session.notify("coverage")

@nox.session
def odd(session):
    if session.python == "3.11":
        session.run("pytest")
"""
MAKEFILE = """
PYTHON ?= python
ifeq ($(CI),)
FLAGS := -m "not slow"
else
FLAGS := -n 4
endif
export MODE = make

test: install  ## Run the tests
\t@echo testing
\tcd tests && $(PYTHON) -m pytest $(FLAGS) $(ARGS)
install:
\tuv sync
both: test
\tnpm test
parts:
\tpytest tests/unit
\tpytest --doctest-modules other
again:
\t$(MAKE) again
"""
PYPROJECT = """
[tool.pdm.scripts]
_.env = { MODE = "pdm" }
unit = "pytest {args:tests/unit}"
test = { composite = ["unit -k fast"] }
[tool.hatch.envs.default]
env-vars = { MODE = "hatch" }
scripts = { test = "pytest {args:tests}", cov = "test --cov=calc {args}" }
"""
FILES = {
    "tox.ini": TOX,
    "other/tox.toml": TOX_TOML,
    "noxfile.py": NOXFILE,
    "Makefile": MAKEFILE,
    "pyproject.toml": PYPROJECT,
    "Pipfile": '[scripts]\ntest = "python -m unittest tests.unit.test_a"',
    "tests/unit/test_a.py": "",
}
PROJECT = Files(
    lambda path: any(f"{name}/".startswith(f"{path}/") for name in FILES),
    lambda path: FILES[path].encode() if path in FILES else None,
    "/project",
)


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("uv run --group test -p 3.12 --with=a --all-extras pytest tests", "pytest tests"),
        ("uv --directory tests run -m pytest", "cd tests; pytest"),
        ("poetry run python -m pytest -q", "pytest -q"),
        ("conda run -n lab --no-capture-output pytest", "pytest"),
        ("pipenv run test", "pytest tests/unit/test_a.py"),
        ("pdm run unit", "MODE=pdm pytest tests/unit"),
        ("pdm test", "MODE=pdm pytest -k fast"),
        ("hatch run cov tests/unit", "MODE=hatch pytest tests/unit"),
        ("hatch test --cover", "pytest tests"),
        ("tox", "cd tests; MODE=tox PYTHONWARNINGS=error pytest unit"),
        ("uvx tox run -e py -- -k 'a b'", "cd tests; MODE=tox NEW=1 PYTHONWARNINGS=error pytest -k 'a b'"),
        ("cd other && python -m tox", "cd other; MODE=toml pytest tests"),
        ("nox -s tests-3.11", "MODE=nox pytest --doctest-modules tests"),
        ("nox -s tests -- -k a", "MODE=nox pytest --doctest-modules -k a"),
        ("make parts", "MODE=make pytest tests/unit --doctest-modules other"),
        ("make test ARGS=unit", "cd tests; MODE=make ARGS=unit pytest -m 'not slow' unit"),
    ],
)
def test_a_command_is_followed_to_its_test_call(command, call):
    found = resolve(command, PROJECT)
    words = [*map("=".join, sorted(found.env.items(), key=lambda pair: pair[0] == "ARGS")), "pytest"]
    entering = f"cd {found.folder}; " if found.folder else ""
    assert found is not OTHER
    assert entering + shlex.join([*words, *found.arguments]) == call


@pytest.mark.parametrize(
    "command",
    [
        "make both",
        "make again",
        "make none",
        "nox -s odd",
        "nox",
        "tox -e lint",
        "tox -c x",
        "pytest | tee x",
    ],
)
def test_a_command_that_may_do_more_is_left_to_the_generic_runner(command):
    assert resolve(command, PROJECT) is OTHER


def test_what_a_launcher_or_tox_would_install_is_known():
    found = resolve("uv run --group test --all-extras --with a pytest", PROJECT)
    assert (found.groups, found.extras, found.packages) == (("test",), ("*",), ("a",))
    tox = read_tox(PROJECT.read, "3.11")
    assert (tox.name, tox.deps, tox.extras) == ("py311-dj42", ("mock", "Django>=4.2,<5"), ("a", "b"))
    assert without_launcher("uv run --group test sh check.sh", PROJECT) == "sh check.sh"


def test_the_projects_own_way_is_found_and_a_change_cannot_narrow_it(project):
    tox = dedent("""
        [testenv]
        changedir = checks
        setenv = MODE = tox
        commands = pytest --unknown-plugin=1 -n auto {posargs}
    """)
    tests = dedent("""
        import os, calc
        def test_old():
            assert os.environ["MODE"] == "tox" and os.path.exists("test_a.py")
            assert calc.double(0) == 0
    """)
    project.commit({"tox.ini": tox, "checks/test_a.py": tests, "calc.py": "def double(x):\n    return x\n"})
    new = "def test_new():\n    assert [calc.double(2), calc.double(5)] == [4, 10]\n"
    project.write({"checks/test_a.py": tests + new, "calc.py": "def double(x):\n    return x * 2\n"})
    assert outcome(verify(repo=project.root, min_coverage=1)) == ("verified",)
    broken = "def double(x):\n    return x * 2 or 1\n"
    project.write({"calc.py": broken, "tox.ini": tox.replace("{posargs}", "-k new")})
    assert verify(repo=project.root).verdict == "rejected"


def test_load_tests_adds_tests_and_leaves_some_out(open_suite, project):
    tests = """
        import doctest, unittest, calc

        class Kept(unittest.TestCase):
            def test_a(self): pass

        class Abstract(unittest.TestCase):
            def test_a(self): assert False

        def load_tests(loader, tests, pattern):
            return unittest.TestSuite([loader.loadTestsFromTestCase(Kept), doctest.DocTestSuite(calc)])
    """
    calc = "def right():\n    '>>> 1\\n1'\ndef wrong():\n    '>>> 1\\n2'"
    project.write({"test_a.py": tests, "calc.py": calc})
    suite, tree = open_suite()
    assert {test: result.outcome for test, result in suite.run(tree).results.items()} == {
        "test_a.py::Kept::test_a": "passed",
        "test_a.py::calc.right": "passed",
        "test_a.py::calc.wrong": "failed",
    }
