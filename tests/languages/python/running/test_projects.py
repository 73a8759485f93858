"""Finding the project, its interpreter and its runner."""

import shutil
import subprocess
import threading
import venv
from contextlib import closing

import pytest

from benchmarks.compatibility import find_python
from truegreen.errors import SetupError
from truegreen.languages.base import Mutant, MutantFate
from truegreen.languages.python import detect
from truegreen.languages.python.command import OTHER, resolve
from truegreen.languages.python.recipes.shell import Files
from truegreen.languages.results import TestRequest
from truegreen.workspace import Repository, Store

PASSING = "def test_a(): pass"
UNITTEST = "import unittest\nclass Old(unittest.TestCase):\n    def test_a(self): pass"


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)


def environment(folder, python=None):
    """A new one, which takes pytest from another if given. Gives its site-packages."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    if python:
        (site / "pytest.pth").write_text(str(next(python.parent.parent.glob("lib/*/site-packages"))))
    return site


def test_an_unactivated_environment_with_an_editable_src_layout_imports_the_copy(open_suite, project, python):
    tests = "import calc, only_here, sibling\ndef test_a(): assert calc.X == 2"
    project.commit({"src/calc/__init__.py": "X = 1", "tests/test_a.py": tests, ".gitignore": ".venv"})
    site = environment(project.root / ".venv", python)
    (site / "only_here.py").touch()
    other = project.root.parent / "other"
    other.mkdir()
    (other / "sibling.py").write_text(f"import os; assert not os.path.exists('{other}/.env')")
    (other / ".env").touch()
    (site / "editable.pth").write_text(f"{project.root / 'src'}\n{other}")
    before = project.fingerprint()
    suite, tree = open_suite(python=None)
    assert str(project.root / ".venv") in suite.environment["python"]
    assert suite.run(suite.store.overlay(tree, {"src/calc/__init__.py": b"X = 2"})).green
    assert project.fingerprint() == before


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_an_installed_release_of_the_project_is_not_what_is_tested(open_suite, project, python, sandbox):
    tests = "import calc, calc._version\ndef test_a(): assert calc.X == 2"
    project.write(
        {"pyproject.toml": "[project]\nname = 'Calc'", "lib/calc/__init__.py": "X = 2", "test_a.py": tests}
    )
    installed = environment(project.root.parent / "env", python) / "calc"
    installed.mkdir()
    (installed / "__init__.py").write_text("X = 1")
    (installed / "_version.py").touch()
    suite, tree = open_suite(python=str(project.root.parent / "env"), sandbox=sandbox)
    assert suite.run(tree).green


def test_a_release_that_loads_before_the_copy_is_a_problem(open_suite, project, python):
    project.write({"calc.py": "X = 2", "test_a.py": "import calc\ndef test_a(): assert calc.X == 1"})
    site = environment(project.root / ".venv", python)
    (site / "calc.py").write_text("X = 1")
    (site / "early.pth").write_text("import calc")
    suite, tree = open_suite(python=None)
    assert "not from the project" in suite.run(tree).problem


def test_two_suites_on_one_repository_do_not_wait_for_each_other(open_suite, project):
    project.write({"test_a.py": PASSING})
    open_suite()
    opened = []
    second = threading.Thread(target=lambda: opened.append(open_suite()), daemon=True)
    second.start()
    second.join(120)
    assert opened


def test_an_empty_folder_needs_no_environment(open_suite):
    suite, tree = open_suite(python=None)
    assert (suite.run(tree).results, suite.run(tree).problem) == ({}, None)
    assert "pytest" in suite.languages[0].idiom
    assert suite.run(suite.store.overlay(tree, {"tests/test_a.py": PASSING.encode()})).green


def test_a_unittest_suite_runs_where_pytest_is_not_installed(open_suite, project):
    project.write({"tests/test_a.py": UNITTEST})
    site = environment(project.root / "venv")
    suite, tree = open_suite(python=None)
    assert suite.run(tree).green == ["tests/test_a.py::Old::test_a"]
    assert "unittest.TestCase" in suite.languages[0].idiom
    assert not list(site.iterdir())


def test_a_suite_in_one_file_that_only_unittest_would_find_runs(open_suite, project):
    project.write({"test.py": UNITTEST})
    suite, tree = open_suite()
    assert suite.run(tree).green == ["test.py::Old::test_a"]


def test_such_a_file_runs_beside_other_unittest_files(open_suite, project):
    project.write({"tests/tests.py": UNITTEST, "tests/test_more.py": UNITTEST})
    suite, tree = open_suite()
    assert sorted(suite.run(tree).green) == ["tests/test_more.py::Old::test_a", "tests/tests.py::Old::test_a"]


def test_an_environment_without_bytecode_is_compiled_once_and_elsewhere(open_suite, project, python, home):
    project.write({"test_a.py": PASSING})
    own = project.root.parent / "env"
    shutil.copytree(python.parent.parent, own, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    suite, tree = open_suite(python=str(own))
    assert suite.run(tree).green
    suite.close()
    assert len(list(home.glob("cache/builds/*/*"))) > 50
    assert not list(own.rglob("*.pyc"))
    assert open_suite(python=str(own))[0].run(tree, TestRequest(repeat=1)).green


def test_a_pytest_suite_without_pytest_is_refused_with_the_fix(open_suite, project):
    project.write({"test_a.py": PASSING})
    environment(project.root / ".venv")
    with pytest.raises(SetupError, match=r"\.venv/bin/python -m pip install pytest"):
        open_suite(python=None)


@pytest.mark.parametrize(
    ("option", "fix"),
    [
        ("addopts = --cov=calc", "install pytest-cov"),
        ("required_plugins = pytest-mock>=3", "install pytest-mock"),
        ("minversion = 99", "minversion"),
    ],
)
def test_a_configuration_that_pytest_refuses_is_a_set_up_error(open_suite, project, option, fix):
    project.write({"pytest.ini": f"[pytest]\n{option}", "test_a.py": PASSING})
    suite, tree = open_suite(warm=False)
    with pytest.raises(SetupError, match=fix):
        suite.run(tree)


@pytest.mark.parametrize("python", ["no/such/python", shutil.which("true")], scope="function")
def test_an_interpreter_that_is_none_is_refused(open_suite, python):
    with pytest.raises(SetupError, match="--python"):
        open_suite()


def test_an_environment_that_the_repository_ships_is_never_used(open_suite, project, tmp_path):
    project.write(
        {"env/bin/python": f"#!/bin/sh\ntouch {tmp_path}/ran", "env/pyvenv.cfg": "", "test_a.py": PASSING}
    )
    (project.root / "env/bin/python").chmod(0o755)
    project.commit()
    assert "env/bin" not in open_suite(python=None)[0].environment["python"].replace(".venv", "")
    with pytest.raises(SetupError, match="part of the repository"):
        open_suite(python="env/bin/python")
    assert not (tmp_path / "ran").exists()


def test_a_project_below_the_root_runs_in_its_own_folder(open_suite, project):
    tests = "import app\ndef test_a(): open('pyproject.toml')"
    project.commit({"backend/pyproject.toml": "", "backend/app.py": "", "backend/tests/test_a.py": tests})
    suite, tree = open_suite()
    assert suite.run(tree).green == ["backend/tests/test_a.py::test_a"]


def test_a_unittest_command_keeps_its_folder_its_pattern_and_its_variables(open_suite, project):
    tests = UNITTEST.replace("pass", "assert __import__('os').environ['MODE'] == 'a b'")
    project.write({"checks/check_a.py": tests, "test_other.py": UNITTEST})
    suite, tree = open_suite(test_cmd="MODE='a b' python -m unittest discover -s checks -p 'check_*.py'")
    assert suite.run(tree).counts == {"passed": 1}


def test_any_other_command_runs_as_it_is_with_the_projects_interpreter(open_suite, project):
    project.write({"src/calc.py": "", "test_a.py": "import calc\n" + PASSING})
    suite, tree = open_suite(test_cmd="true && python -m pytest --junitxml={junit}")
    assert suite.run(tree).green == ["test_a.py::test_a"]


@pytest.mark.parametrize(
    ("command", "arguments", "python"),
    [
        ("pytest -m 'not slow' tests", ("-m", "not slow", "tests"), None),
        ("uv run --frozen pytest -q", ("-q",), None),
        (".venv/bin/pytest", (), ".venv/bin/python"),
        ("python3.12 -u -m pytest -k 'a|b'", ("-k", "a|b"), "python3.12"),
        ("coverage run -m pytest", (), None),
        ("python -m unittest -v tests.test_a.Old", ("tests/test_a.py::Old",), None),
    ],
)
def test_a_plain_command_is_read(command, arguments, python):
    invocation = resolve(command, Files({"tests/test_a.py"}.__contains__, {}.get, "."))
    assert (invocation.arguments, invocation.python) == (arguments, python)


@pytest.mark.parametrize(
    "command",
    ["tox", "make && pytest", "pytest $ARGS", "pytest 'open", "python manage.py test", "python", "A=1"],
)
def test_other_commands_are_left_alone(command):
    assert resolve(command, Files(lambda path: False, {}.get, ".")) is OTHER


@pytest.mark.parametrize(
    ("files", "roots"),
    [
        ("calc.py", [""]),
        ("backend/pyproject.toml backend/tests/test_a.py scripts/tool.py", ["backend"]),
        ("pyproject.toml tests/test_a.py plugins/a/setup.py plugins/a/test_a.py", [""]),
        ("pyproject.toml a/pyproject.toml a/test_a.py b/setup.py b/test_b.py", ["", "a", "b"]),
        ("tests/requirements.txt tests/test_a.py calc/__init__.py calc/setup.py", [""]),
    ],
)
def test_projects_are_detected(project, tmp_path, files, roots):
    project.write(dict.fromkeys(files.split(), ""))
    with closing(Store(tmp_path / "store", Repository.discover(project.root))) as store:
        assert [found.root for found in detect(store, store.capture())] == roots


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "pytest_version"), [("3.9", "7.0.1"), ("3.10", "8.0.0"), ("3.13", "9.*")]
)
def test_other_pythons_and_pytests_work(open_suite, project, version, pytest_version):
    found = find_python(version)
    if not (found and shutil.which("uv")):
        pytest.skip(f"needs uv, and Python {version}")
    subprocess.run(["uv", "venv", "-q", "-p", found], cwd=project.root, check=True)
    subprocess.run(["uv", "pip", "install", "-q", f"pytest=={pytest_version}"], cwd=project.root, check=True)
    tests = UNITTEST + "\nimport calc\ndef test_b(): assert calc.one() == 2\ndef test_c(): assert calc.one()"
    project.write({"calc.py": "def one():\n    return 1", "tests/test_a.py": tests})
    suite, tree = open_suite(python=None)
    run = suite.run(tree, TestRequest(cover=("calc.py",)))
    assert suite.environment["python"].startswith(version)
    assert (run.counts, run.suspicions) == ({"passed": 2, "failed": 1}, ())
    assert run.failures["tests/test_a.py::test_b"].expected == "2"
    assert run.coverage["calc.py"].by_test["tests/test_a.py::test_b"] == {2}
    mutant = Mutant("calc.py", 2, 22, 23, b"0")
    assert suite.languages[0].try_mutant(tree, mutant, ["tests/test_a.py::test_c"], 20) is MutantFate.KILLED
