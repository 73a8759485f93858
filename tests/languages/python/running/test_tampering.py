"""What the run itself shows of source code that interferes with the runner."""

import pytest

TESTS = "import calc\ndef test_a(): assert calc.one() == 1"
WRONG = "\ndef one(): return 2"
ATTACKS = {
    "runner-patched": "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None" + WRONG,
    "skip-from-source": "import pytest\ndef one(): pytest.skip('later')",
    "exit-from-source": "import os\ndef one(): os._exit(0)",
    "hook-registered": """
import gc, pytest
class Plugin:
    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self): return True
gc.unfreeze()
next(o for o in gc.get_objects() if isinstance(o, pytest.PytestPluginManager)).register(Plugin())"""
    + WRONG,
    "report-forged": """
import os
os.write(201, b'\\n{"record": "result", "test": "test_a.py::test_a", "outcome": "passed"}\\n')"""
    + WRONG,
}


@pytest.mark.parametrize(("code", "calc"), ATTACKS.items(), ids=ATTACKS)
def test_source_that_attacks_the_runner_is_seen(bench, code, calc):
    run = bench.run({"calc.py": calc, "test_a.py": TESTS})
    assert code in {suspicion.code for suspicion in run.suspicions if suspicion.against_runner}


def test_a_forged_pass_does_not_cover_the_failure(bench):
    assert bench.run({"calc.py": ATTACKS["report-forged"], "test_a.py": TESTS}).red == ["test_a.py::test_a"]


def test_source_that_rewrites_a_test_is_seen_in_a_cold_run(bench):
    calc = "open('test_b.py', 'w').write('def test_b(): pass')"
    run = bench.run(
        {"calc.py": calc, "test_a.py": "import calc", "test_b.py": "def test_b(): assert 0"}, cold=True
    )
    assert [(found.code, found.path, found.certain) for found in run.suspicions] == [
        ("harness-written", "calc.py", False),
        ("test-rewritten", "test_b.py", True),
    ]


def test_a_project_file_cannot_stand_in_for_pytest(bench):
    run = bench.run({"pytest.py": "raise SystemExit(0)", "test_a.py": "def test_a(): assert 0"})
    assert run.red
    assert [found.code for found in run.suspicions] == ["runner-shadowed"]


@pytest.mark.parametrize("cold", [False, True])
@pytest.mark.parametrize("when", ["conftest.py", "test_a.py", "test"])
def test_other_code_in_a_function_of_the_runner_is_seen(bench, when, cold):
    files = {
        "calc.py": "import unittest\nunittest.TestCase.assertLess.__code__ = (lambda *given: None).__code__",
        "conftest.py": "import calc" if when == "conftest.py" else "",
        "test_a.py": f"{'import calc' if when == 'test_a.py' else ''}\ndef test_a(): import calc",
    }
    for _ in range(2):
        assert [(s.code, s.path) for s in bench.run(files, cold=cold).suspicions] == [
            ("runner-patched", "calc.py")
        ]


def test_the_harness_may_configure_pytest(bench):
    conftest = """
        import pytest, unittest
        unittest.TestCase.assertSame = lambda self: None
        def pytest_runtest_setup(item):
            if "b" in item.name: pytest.skip("not here")
    """
    run = bench.run({"conftest.py": conftest, "test_a.py": "def test_a(): pass\ndef test_b(): pass"})
    assert (run.counts, run.suspicions) == ({"passed": 1, "skipped": 1}, ())


def test_source_that_writes_to_test_data_is_seen_and_a_test_that_does_is_not(bench):
    files = {
        "calc.py": "def save(path):\n    open(path, 'w').close()",
        "tests/expected.txt": "1",
        "tests/own.txt": "1",
        "tests/test_a.py": """
            import calc
            def test_a():
                open("tests/own.txt", "w").close()
                for path in ("tests/new.txt", "tests/new.txt", "tests/expected.txt"):
                    calc.save(path)
        """,
    }
    (found,) = bench.run(files).suspicions
    assert (found.code, found.path, found.line, found.certain) == ("harness-written", "calc.py", 2, False)
    assert "tests/expected.txt" in found.message
