"""Nothing survives from one warm run to the next, and edited code is never stale."""

import os
import tempfile
import time

import psutil
import pytest

from truegreen.languages.results import TestRequest

# Each test fails if an earlier run of itself left a trace.
TRACES = """
    import builtins, decimal, os, pathlib, socket, subprocess, sys, tempfile
    import pytest
    import calc

    @pytest.mark.parametrize("folder", [".", "tests", tempfile.gettempdir(), os.environ["HOME"], *EXTRA])
    def test_files(folder):
        (pathlib.Path(folder) / "left").mkdir()
        (pathlib.Path(folder) / "left" / "behind").touch()

    def test_tracked_files():
        assert pathlib.Path("data.txt").read_text() == "as committed"
        pathlib.Path("data.txt").write_text("as overwritten")

    @pytest.mark.parametrize("module", [calc, decimal, pytest, builtins])
    def test_modules(module):
        assert not hasattr(module, "left")
        module.left = True

    def test_environment():
        assert "LEFT" not in os.environ and "/left" not in sys.path
        os.environ["LEFT"] = "1"
        sys.path.append("/left")

    def test_processes():
        held = socket.socket(socket.AF_UNIX)
        held.bind("\\0" + os.environ["HOME"])  # taken for as long as any process holds it
        subprocess.Popen(["sleep", "600"], pass_fds=[held.fileno()], start_new_session=True)
"""
PARENT = "import os\ndef test_a(): assert False, os.readlink('/proc/self/ns/pid') + str(os.getppid())"


def sandboxes():
    return {child.pid for child in psutil.Process().children() if child.name() != "git"}


def traces(extra):
    tests = TRACES.replace("EXTRA", repr(extra))
    return {"calc.py": "", "data.txt": "as committed", "conftest.py": "import calc", "tests/test_a.py": tests}


def parent_of(bench, files, **request):
    return (
        bench.run({**files, "test_parent.py": PARENT}, **request).failures["test_parent.py::test_a"].message
    )


def test_runs_are_forked_from_one_process_and_cold_ones_are_not(bench):
    parents = [parent_of(bench, {"calc.py": f"x = {n}"}) for n in range(4)]
    assert parents[-1] == parents[-2] != parent_of(bench, {"calc.py": ""}, cold=True)


def test_no_file_process_or_module_state_survives(bench):
    for _ in range(4):
        run = bench.run(traces(["/dev/shm", "/var/tmp"]))
        assert (len(run.green), run.failures) == (13, {})


def test_nothing_survives_without_a_sandbox_either_and_the_users_files_stay(unconfined):
    for _ in range(3):
        with tempfile.NamedTemporaryFile() as users:
            run = unconfined.run(traces([]))
            assert (len(run.green), run.failures) == (11, {})
            assert os.path.exists(users.name)


def test_a_port_that_is_still_closing_does_not_fail_the_next_run(bench):
    tests = """
        import socket
        def test_a():
            server = socket.socket()
            server.bind(("127.0.0.1", 8123))
            server.listen()
            client = socket.create_connection(("127.0.0.1", 8123))
            server.accept()[0].close()
            client.close()
    """
    assert [bench.outcomes({"test_a.py": tests}) for _ in range(2)] == [{"test_a": "passed"}] * 2


def test_random_numbers_are_fresh_unless_the_project_seeds_them(bench):
    def drawn(conftest):
        files = {
            "conftest.py": conftest,
            "test_a.py": "import random\ndef test_a(): assert 0, random.random()",
        }
        return {bench.run(files).failures["test_a.py::test_a"].message for _ in range(3)}

    assert len(drawn("import random")) == 3
    assert len(drawn("import random; random.seed(1)")) == 1


READ = "import os\ndef test_a(): assert 0, os.environ['SEEN']"
WAYS_TO_DEPEND = {
    "an import by the test": {
        "test_a.py": "import calc\ndef test_a(): assert 0, calc.X",
        "calc.py": "X = '@'",
    },
    "the test itself": {"test_a.py": "def test_a(): assert 0, '@'"},
    "an import by a conftest": {
        "conftest.py": "import os, calc; os.environ['SEEN'] = calc.X",
        "calc.py": "X = '@'",
    },
    "a file that a conftest reads": {
        "conftest.py": "import os, pathlib; os.environ['SEEN'] = pathlib.Path('data').read_text()",
        "data": "@",
    },
    "a file that a conftest's child reads": {
        "conftest.py": "import os, subprocess; os.environ['SEEN'] = subprocess.getoutput('cat data')",
        "data": "@",
    },
    "a folder that a conftest lists": {
        "conftest.py": "import os; os.environ['SEEN'] = os.listdir('data')[0]",
        "data/@": "",
    },
    "a plugin": {
        "pytest.ini": "[pytest]\naddopts = -p plug",
        "plug.py": "import os; os.environ['SEEN'] = '@'",
    },
    "the configuration": {
        "pytest.ini": "[pytest]\nmarkers = @",
        "test_a.py": "def test_a(pytestconfig): assert 0, pytestconfig.getini('markers')[0]",
    },
}


@pytest.mark.parametrize("files", WAYS_TO_DEPEND.values(), ids=WAYS_TO_DEPEND)
def test_an_edit_of_the_same_size_is_always_seen(bench, files):
    for value in "aabba":
        edited = {path.replace("@", value): text.replace("@", value) for path, text in files.items()}
        run = bench.run({"test_a.py": READ, **edited})
        assert run.failures["test_a.py::test_a"].message.splitlines()[0] == value


def test_a_new_module_wins_over_a_library_that_was_loaded_ahead(bench):
    tests = {"test_a.py": "import pygments.lexers.ada as ada\ndef test_a(): assert ada.__all__"}
    for _ in range(2):
        assert bench.outcomes(tests) == {"test_a": "passed"}
    own = {"pygments/__init__.py": "raise RuntimeError('the project has its own')"}
    warm, cold = (bench.run(tests | own, cold=cold) for cold in (False, True))
    assert not warm.green and not cold.green


def test_a_library_that_every_run_imports_comes_to_be_loaded_ahead(open_suite, project):
    tests = """
        import sys
        AHEAD = "asyncio" in sys.modules
        import asyncio
        def test_a(): assert AHEAD
    """
    project.write({"test_a.py": tests})
    suite, tree = open_suite()
    ahead = [bool(suite.run(tree, TestRequest(repeat=number)).green) for number in range(1, 6)]
    assert (ahead[0], ahead[-1]) == (False, True)


def test_pytest_stays_imported_when_its_configuration_changes(bench):
    # pytest imports logging, which notes the time. An address could be the same in a new import.
    tests = """
        import logging, os, pytest
        def test_a(): assert 0, (os.readlink("/proc/self/ns/pid"), id(pytest), logging._startTime)
    """
    runs = (bench.run({"test_a.py": tests, "pytest.ini": f"[pytest]\nmarkers = {mark}"}) for mark in "ab")
    assert len({run.failures["test_a.py::test_a"].message for run in runs}) == 1


def test_asserts_that_were_compiled_ahead_explain_themselves_and_never_go_stale(open_suite, project):
    tests = "def test_a():\n" + "    assert True\n" * 200 + "    assert [@] == [0]\n"
    project.write({"test_a.py": tests.replace("@", "1")})
    first, _ = open_suite()
    builds, deadline = first.checkouts.settings.home / "cache" / "builds", time.monotonic() + 120
    while first.checkouts.width > 1 and not [path for path in builds.glob("*/*") if not path.suffix]:
        assert time.monotonic() < deadline, "nothing was compiled"
        time.sleep(0.05)
    for value in "12":
        project.write({"test_a.py": tests.replace("@", value)})
        suite, tree = open_suite()
        assert f"[{value}] == [0]" in suite.run(tree).failures["test_a.py::test_a"].message


def test_a_deleted_module_is_gone(bench):
    tests = {"test_a.py": "import calc\ndef test_a(): pass"}
    for _ in range(3):
        assert bench.run({**tests, "calc.py": ""}).green
    assert bench.run(tests).load_errors


@pytest.mark.parametrize(
    ("conftest", "check"),
    [
        ("import threading; T = threading.Timer(600, id); T.start()", "T.is_alive()"),
        ("F = open('conftest.py')", "F.read()"),
        ("import subprocess; P = subprocess.Popen(['sleep', '600'])", "P.poll() is None and not P.kill()"),
        ("import tempfile; D = tempfile.mkdtemp()", "not __import__('os').rmdir(D)"),
        ("import pathlib; P = pathlib.Path('made'); P.touch()", "P.exists()"),
        ("import os; os.system('touch built')", "os.path.exists('built')"),
        ("import mmap; M = mmap.mmap(-1, 1)", "M[0] == 0 and M.write(b'x')"),
    ],
    ids=["thread", "open file", "child", "temporary folder", "project file", "build", "shared memory"],
)  # fmt: skip
def test_a_conftest_that_is_unsafe_to_fork_runs_every_time(bench, conftest, check):
    files = {"conftest.py": conftest, "test_a.py": f"from conftest import *\ndef test_a(): assert {check}"}
    assert [bench.outcomes(files) for _ in range(2)] == [{"test_a": "passed"}] * 2


def test_a_later_run_finds_nothing_of_a_held_out_test(bench):
    for _ in range(3):
        assert bench.run({"calc.py": "", "test_held_out.py": "def test_a(): assert 'very' + 'secret'"}).green
    seeker = """
        import gc, pathlib
        def test_a():
            (loader,) = [found for found in gc.unfreeze() or gc.get_objects() if hasattr(type(found), "keep")]
            cached = [path.read_bytes() for path in pathlib.Path(loader._folder).iterdir()]
            assert "test_held" + "_out" not in repr([vars(loader), cached])
    """
    assert bench.outcomes({"calc.py": "", "test_a.py": seeker}) == {"test_a": "passed"}


def test_with_warm_runs_off_no_sandbox_outlives_its_run(open_suite, project):
    project.write({"test_a.py": "def test_a(): pass"})
    suite, tree = open_suite(warm=False)
    before = sandboxes()
    assert suite.run(tree).green
    assert sandboxes() <= before


def test_closing_the_suite_ends_its_servers(open_suite, project):
    project.write({"test_a.py": "def test_a(): pass"})
    suite, tree = open_suite()
    before = sandboxes()
    suite.run(tree)
    assert sandboxes() - before
    suite.close()
    assert sandboxes() <= before
