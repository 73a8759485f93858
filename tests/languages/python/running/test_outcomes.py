import pytest

from truegreen.languages.results import Cause, Outcome

EVERY_OUTCOME = {
    "calc.py": """
        def spin():
            while True:
                len("waiting")
    """,
    "tests/test_all.py": """
        import ctypes, os, sys, unittest
        import pytest
        import calc

        @pytest.fixture
        def broken():
            raise RuntimeError("no")

        @pytest.fixture
        def untidy():
            yield
            raise RuntimeError("no")

        def test_passed(): pass
        def test_failed(): assert 1 == 2
        def test_set_up(broken): pass
        def test_tear_down(untidy): pass
        def test_spins(): calc.spin()
        def test_exits(): os._exit(0)
        def test_segfault(): ctypes.string_at(0)
        def test_system_exit(): sys.exit(0)

        @pytest.mark.skip(reason="not today")
        def test_skipped(): pass

        @pytest.mark.xfail(reason="known")
        def test_xfail(): assert False

        @pytest.mark.xfail
        def test_xpass(): pass

        @pytest.mark.xfail(strict=True)
        def test_strict(): pass

        class Old(unittest.TestCase):
            def test_fine(self): pass

            def test_subtests(self):
                for n in range(2):
                    with self.subTest(n=n):
                        self.assertEqual(n, 0)

            @unittest.skip("later")
            def test_skipped(self): pass

            @unittest.expectedFailure
            def test_expected(self): self.fail()
    """,
    "tests/test_unloadable.py": "from calc import absent",
    "tests/test_optional.py": "import pytest; pytest.importorskip('not_installed')",
}


@pytest.fixture(scope="module")
def everything(bench):
    return bench.run(EVERY_OUTCOME, test_seconds=3)


def test_every_outcome_is_told_apart_and_the_run_goes_on_after_a_hang_or_a_crash(everything):
    assert {test.split("::", 1)[-1]: result.outcome for test, result in everything.results.items()} == {
        "test_passed": "passed",
        "test_failed": "failed",
        "test_set_up": "error",
        "test_tear_down": "error",
        "test_spins": "timeout",
        "test_exits": "crash",
        "test_segfault": "crash",
        "test_system_exit": "failed",
        "test_skipped": "skipped",
        "test_xfail": "xfail",
        "test_xpass": "xpass",
        "test_strict": "failed",
        "Old::test_fine": "passed",
        "Old::test_subtests": "failed",
        "Old::test_skipped": "skipped",
        "Old::test_expected": "xfail",
        "tests/test_optional.py": "skipped",
    }
    assert list(everything.load_errors) == ["tests/test_unloadable.py"]
    assert (everything.problem, everything.unreported, everything.suspicions) == (None, (), ())


def test_reasons_and_subtests_are_kept(everything):
    results = everything.results
    assert results["tests/test_all.py::test_skipped"].reason == "not today"
    assert results["tests/test_all.py::test_xfail"].reason == "known"
    assert results["tests/test_all.py::Old::test_subtests"].subtests == {"(n=0)": "passed", "(n=1)": "failed"}


def test_a_time_out_names_the_line_that_was_running(everything):
    failure = everything.failures["tests/test_all.py::test_spins"]
    assert (failure.cause, failure.path, failure.function) == (Cause.TIMEOUT, "calc.py", "spin")
    assert failure.line in (2, 3)
    assert "pluggy" not in failure.output


def test_a_crash_names_its_signal_and_its_line(everything):
    failure = everything.failures["tests/test_all.py::test_segfault"]
    assert "SIGSEGV" in failure.message
    assert (failure.cause, failure.function) == (Cause.CRASH, "test_segfault")


def test_a_cold_run_gives_the_same_outcomes(bench, everything):
    cold = bench.run(EVERY_OUTCOME, keyword="not spins", cold=True)
    warm = {test: result.outcome for test, result in everything.results.items() if "spins" not in test}
    assert {test: result.outcome for test, result in cold.results.items()} == warm


def test_no_tests_and_a_stale_report_are_neither_red_nor_green(bench):
    stale = '<testsuite tests="1"><testcase name="test_old"/></testsuite>'
    run = bench.run(
        {"calc.py": "", "junit.xml": stale, "pytest.ini": "[pytest]\naddopts = --junitxml=junit.xml"}
    )
    assert (run.results, run.failures, run.problem) == ({}, {}, None)


@pytest.mark.parametrize(
    "conftest",
    [
        "import os; os._exit(0)",
        "import pytest; pytest.exit('enough', 0)",
        "def pytest_collection_modifyitems(): raise RuntimeError('plugin fault')",
    ],
)
def test_a_runner_that_ends_early_proves_nothing(bench, conftest):
    run = bench.run({"conftest.py": conftest, "test_a.py": "def test_a(): pass"})
    assert run.problem or run.load_errors
    assert not run.results


def test_tests_that_never_report_are_listed(bench):
    tests = "import pytest\ndef test_a(): pytest.exit('enough', 0)\ndef test_b(): pass"
    run = bench.run({"test_a.py": tests})
    assert run.red == ["test_a.py::test_a"]
    assert run.unreported == ("test_a.py::test_b",)
    assert "enough" in run.problem


def test_a_file_that_kills_the_runner_as_it_loads_costs_only_its_own_tests(bench):
    run = bench.run({"test_a.py": "import os; os.abort()", "test_b.py": "def test_b(): pass"})
    assert run.load_errors["test_a.py"].cause is Cause.CRASH
    assert run.green == ["test_b.py::test_b"]


def test_a_conftest_that_does_not_load_stands_for_its_folder(bench):
    run = bench.run({"calc.py": "", "tests/conftest.py": "from calc import absent", "tests/test_a.py": ""})
    assert run.load_errors["tests"].cause is Cause.MISSING_SYMBOL
    assert not run.problem


def test_a_test_that_kills_the_server_is_a_crash(bench):
    tests = """
        import os, time
        def test_a(): os.kill(os.getppid(), 9); time.sleep(20)
        def test_b(): pass
    """
    assert bench.outcomes({"test_a.py": tests}) == {"test_a": "crash", "test_b": "passed"}


def test_the_limit_on_the_whole_run_is_a_problem_and_no_failure(bench):
    run = bench.run({"test_a.py": "import time\ndef test_a(): time.sleep(60)"}, seconds=0.5)
    assert "suite_timeout" in run.problem
    assert not run.red


@pytest.mark.slow
def test_the_limit_on_memory_names_its_setting(bench):
    tests = """
        import time
        def test_a():
            held = b"x" * (800 << 20)
            time.sleep(20)
        def test_b(): pass
    """
    run = bench.run({"test_a.py": tests})
    failure = run.failures["test_a.py::test_a"]
    assert (failure.cause, failure.setting) == (Cause.ENVIRONMENT, "memory_mb")
    assert run.green == ["test_a.py::test_b"]


def test_a_flood_of_output_is_clipped_and_a_megabyte_is_kept(open_suite, project, home):
    project.write({"test_a.py": "def test_a():\n    print('x' * 50_000_000)\n    assert False"})
    suite, tree = open_suite()
    output = suite.run(tree).failures["test_a.py::test_a"].output
    suite.close()
    (log,) = (home / "logs").iterdir()
    assert len(output) < 5000
    assert str(log) in output
    assert 1_000_000 < log.stat().st_size < 1_100_000


def test_ids_run_in_the_order_asked_and_unknown_ones_are_no_error(bench):
    files = {
        "tests/test_a.py": """
            import pytest
            def test_one(): pass
            @pytest.mark.parametrize("n", ["a::b", "c/d"])
            def test_two(n): pass
            class TestThree:
                def test_it(self): pass
        """,
        "tests/test_b.py": "raise RuntimeError('not selected, so never loaded')",
    }
    names = ["TestThree", "test_two[c/d]", "test_gone", "test_one"]
    select = (*(f"tests/test_a.py::{name}" for name in names), "tests/test_gone.py")
    assert list(bench.outcomes(files, select=select)) == ["TestThree::test_it", "test_two[c/d]", "test_one"]
    assert list(bench.outcomes(files, select=("tests/test_a.py",), keyword="one")) == ["test_one"]
    assert bench.outcomes(files, select=("tests/test_gone.py",)) == {}


def test_many_files_can_be_selected_at_once(bench):
    files = {f"tests/test_{n}.py": f"def test_{n}(): pass" for n in range(20)}
    assert len(bench.outcomes(files, select=tuple(files)[:18])) == 18


def test_stopping_at_the_first_failure_leaves_nothing_unreported(bench):
    run = bench.run({"test_a.py": "def test_a(): assert 0\ndef test_b(): pass"}, stop_at_first=True)
    assert (list(run.results), run.unreported) == (["test_a.py::test_a"], ())


def test_addopts_neither_stop_a_run_nor_fail_a_partial_one(with_plugins):
    files = {
        "pytest.ini": "[pytest]\naddopts = -x -n 2 --cov --cov-fail-under=100 --lf --sw",
        "calc.py": "def unused():\n    return 1",
        "test_a.py": "import calc\ndef test_a(): assert 0\ndef test_b(): pass\ndef test_c(): pass",
    }
    assert with_plugins.outcomes(files) == {"test_a": "failed", "test_b": "passed", "test_c": "passed"}
    assert with_plugins.outcomes(files, select=("test_a.py::test_c",), cold=True) == {"test_c": "passed"}


def test_a_pass_on_the_runners_own_retry_is_marked(with_plugins):
    tests = """
        import pytest
        calls = []
        @pytest.mark.flaky(reruns=2)
        def test_a():
            calls.append(1)
            assert len(calls) == 2
    """
    run = with_plugins.run({"test_a.py": tests})
    result = run.results["test_a.py::test_a"]
    assert (result.outcome, result.reruns, run.suspicions) == (Outcome.PASSED, 1, ())


@pytest.mark.parametrize("cold", [False, True])
def test_what_ordinary_tests_do_works_in_the_sandbox(bench, cold):
    tests = """
        import asyncio, http.server, multiprocessing, pathlib, subprocess, sys, threading, urllib.request

        def test_loopback():
            server = http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            assert urllib.request.urlopen(f"http://localhost:{server.server_port}/calc.py").status == 200

        def test_asyncio_threads():
            assert asyncio.run(asyncio.to_thread(abs, -1)) == 1

        def test_multiprocessing():
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    assert pool.map(abs, [-1]) == [1]

        def test_home_and_caches(cache, tmp_path):
            (pathlib.Path.home() / ".cache" / "tool").mkdir(parents=True)
            cache.set("key", 1)

        def test_child_imports_the_project(tmp_path):
            subprocess.run([sys.executable, "-c", "import calc"], cwd=tmp_path, check=True)

        def test_capture(capsys, capfd=None):
            print("said")
            assert capsys.readouterr().out == "said\\n"
    """
    run = bench.run({"calc.py": "", "test_a.py": tests}, cold=cold)
    assert (len(run.green), run.failures) == (6, {})
