import pytest

from truegreen.analysis.choosing import make_mutants
from truegreen.languages.base import Mutant, MutantFate
from truegreen.languages.results import TestRequest

CALC = """
    LIMIT = 10

    def sign(number):
        if number < 0:
            return -1
        return max(
            number,
            1,
        )

    def unused():
        return 0
"""


def covered(bench, tests, calc=CALC, **request):
    run = bench.run({"calc.py": calc, "test_a.py": tests}, cover=("calc.py",), **request)
    assert not run.failures
    coverage = run.coverage["calc.py"]
    return coverage, {test.partition("::")[2]: lines for test, lines in coverage.by_test.items()}


def test_lines_and_branches_are_known_by_test_warm_and_cold(bench):
    tests = "import calc\ndef test_a(): calc.sign(1)\ndef test_b(): pass"
    coverage, by_test = covered(bench, tests)
    assert by_test == {"test_a": {4, 6, 7, 8}}
    assert coverage.statements - coverage.executed == {5, 12}
    assert (coverage.branches, coverage.branches_taken) == ({(4, 5), (4, 6)}, {(4, 6)})
    assert covered(bench, tests, cold=True)[0] == coverage


def test_a_file_that_a_conftest_or_a_plugin_imports_is_measured_too(bench):
    for loader in ({"conftest.py": "import calc"}, {"pytest.ini": "[pytest]\naddopts = -p calc"}):
        files = {"calc.py": CALC, "test_a.py": "import calc\ndef test_a(): calc.sign(-1)", **loader}
        bench.run(files)
        assert bench.run(files, cover=("calc.py",)).coverage["calc.py"].by_test == {
            "test_a.py::test_a": {4, 5}
        }


def test_child_processes_count_for_the_test_that_starts_them(bench):
    tests = """
        import subprocess, sys
        def test_a():
            subprocess.run([sys.executable, "-c", "import calc; calc.unused()"], check=True)
    """
    assert 12 in covered(bench, tests)[1]["test_a"]


def test_a_shared_fixture_counts_for_each_test_that_uses_it(bench):
    tests = """
        import pytest, calc
        @pytest.fixture(scope="module")
        def made(): return calc.unused()
        def test_a(made): pass
        def test_b(): pass
        def test_c(made): pass
    """
    assert covered(bench, tests)[1] == {"test_a": {12}, "test_c": {12}}


def test_measuring_never_fails_a_test(open_suite, project):
    tests = """
        import types, calc
        def test_a():
            assert types.FunctionType(calc.unused.__code__, {"__builtins__": {}})() == 0
    """
    project.write({"calc.py": CALC, "test_a.py": tests})
    suite, tree = open_suite()
    run = suite.run(tree, TestRequest(cover=("calc.py",)))
    assert (run.green, run.coverage) == (["test_a.py::test_a"], None)


MUTATED = {
    "calc.py": """
        import functools

        LIMIT = 3

        def start():
            return 1

        FIRST = start()

        class Base:
            def size(self):
                return 1

        class Box(Base):
            __step = 1

            class Lid:
                @staticmethod
                def weight(n):
                    return n * 2 if n > 100 else n + 1

            @functools.lru_cache
            def size(self, extra=1):
                return super().size() + self.__step + extra

        if True:
            def count(n):
                while n < LIMIT:
                    n += 1
                return n

        def shout():
            print(1 + 2)
    """,
    "tests/test_a.py": """
        import subprocess, sys, calc
        def test_values():
            assert (calc.FIRST, calc.Box().size(), calc.Box.Lid.weight(1), calc.count(0)) == (1, 3, 2, 3)
        def test_child():
            assert subprocess.check_output([sys.executable, "-Sc", "import calc; calc.shout()"]) == b"3\\n"
    """,
}


def test_a_mutant_meets_the_same_fate_as_in_a_run_of_its_own(bench):
    python, store, tree = bench.python, bench.suite.store, bench.tree(MUTATED)
    content = store.read(tree, "calc.py")
    # Not those that loop for ever, which only the clock can stop.
    mutants = make_mutants(python, "calc.py", content, set(range(40)) - {28, 29})
    tests = ["tests/test_a.py::test_values", "tests/test_a.py::test_child"]
    fates = {mutant: python.try_mutant(tree, mutant, tests, 20) for mutant in mutants}
    for mutant, fate in fates.items():
        run = bench.run({**MUTATED, "calc.py": mutant.apply(content).decode()})
        assert fate is (MutantFate.KILLED if run.failures else MutantFate.SURVIVED), mutant
    assert set(fates.values()) == {MutantFate.KILLED, MutantFate.SURVIVED}
    assert len(bench.run(MUTATED).green) == 2


@pytest.mark.parametrize(
    "conftest",
    [
        "import calc\ndef answer(): return next(calc.numbers())",
        "import calc\nwaiting = calc.numbers()\ndef answer(): return next(waiting)",
        "import calc\nfirst = next(calc.numbers())\ndef answer(): return first",
    ],
    ids=["imported", "started", "run"],
)
def test_a_mutant_reaches_code_that_a_conftest_has_loaded(bench, conftest):
    files = {
        "calc.py": "def numbers():\n    yield 1",
        "conftest.py": conftest,
        "test_a.py": "from conftest import answer\ndef test_a(): assert answer() == 1",
    }
    assert bench.run(files, select=("test_a.py",)).green
    fates = [
        bench.python.try_mutant(
            bench.tree(files), Mutant("calc.py", 2, 25, 26, code), ["test_a.py::test_a"], 20
        )
        for code in (b"2", b"+1")
    ]
    assert fates == [MutantFate.KILLED, MutantFate.SURVIVED]


def test_an_endless_loop_is_told_by_its_cpu_time_and_a_sleep_is_not(bench):
    files = {
        "calc.py": "def wait(pause):\n    pause(0.0)",
        "test_a.py": "import calc, time\ndef test_a(): calc.wait(time.sleep)",
    }
    tree = bench.tree(files)
    bench.run(files)
    for code, fate in ((b"while 1: pass", MutantFate.KILLED), (b"pause(0.5)", MutantFate.SURVIVED)):
        assert (
            bench.python.try_mutant(tree, Mutant("calc.py", 2, 21, 31, code), ["test_a.py::test_a"], 600)
            is fate
        )


@pytest.mark.parametrize("swapped", [True, False])
@pytest.mark.slow
def test_set_up_that_another_test_paid_for_is_not_taken_for_a_loop(bench, swapped):
    files = {
        "calc.py": "def wait(pause):\n    pause(0.0)" + ("" if swapped else "\nwait(abs)"),
        "test_a.py": """
            import calc, pytest, time
            @pytest.fixture(scope="session", autouse=True)
            def costly():
                until = time.process_time() + 0.5
                while time.process_time() < until: pass
            def test_first(): pass
            def test_second(): calc.wait(abs)
        """,
    }
    tree = bench.tree(files)
    bench.run(files)
    endless = b"while pause is abs and __import__('os').getenv('PYTEST_CURRENT_TEST'): pass"
    for code, fate in ((b"pause(1.0)", MutantFate.SURVIVED), (endless, MutantFate.KILLED)):
        mutant = Mutant("calc.py", 2, 21, 31, code)
        assert bench.python.try_mutant(tree, mutant, ["test_a.py::test_second"], 600) is fate


BUSY = """
import pytest, time
def busy():
    until = time.process_time() + 0.4
    while time.process_time() < until: pass
"""


@pytest.mark.parametrize("warm", [True, False])
@pytest.mark.parametrize(
    "conftest",
    [
        "@pytest.fixture(scope='session')\ndef shared():\n    yield\n    busy()",
        "@pytest.fixture\ndef shared(): pass\ndef pytest_sessionfinish(): busy()",
    ],
    ids=["a fixture's", "the session's"],
)
@pytest.mark.slow
def test_tear_down_is_not_taken_for_a_loop(open_suite, project, conftest, warm):
    tests = "import calc\ndef test_a(shared): calc.f()\ndef test_b(): calc.f()\ndef test_c(): busy()\n"
    project.write({"calc.py": "def f():\n    unused = 1\n", "conftest.py": BUSY + conftest})
    project.write({"test_a.py": BUSY + tests})
    suite, tree = open_suite(warm=warm)
    assert len(suite.run(tree).green) == 3
    harmless, covering = Mutant("calc.py", 2, 22, 23, b"2"), ["test_a.py::test_a", "test_a.py::test_b"]
    assert suite.languages[0].try_mutant(tree, harmless, covering, 600) is MutantFate.SURVIVED


@pytest.mark.parametrize(
    ("source", "felt_at"),
    [
        ("def f(a=1):\n    'Doc.'\n    return", 3),
        ("class A:\n    def f(\n        self, *, a=1\n    ):\n        return", 5),
        ("@register\ndef f(a=1):\n    return", None),
        ("def f(a=register(1)):\n    return", None),
        ("def f(a=1): return", None),
        ("def f(a=1):\n    'Doc.'", None),
    ],
)
def test_only_a_plain_default_value_is_left_to_its_functions_callers(bench, source, felt_at):
    mutants = make_mutants(bench.python, "calc.py", source.encode(), range(9))
    assert [mutant.felt_at for mutant in mutants] == [felt_at]


def test_a_mutant_that_hangs_is_killed_and_one_that_does_not_parse_is_invalid(bench):
    tree = bench.tree(MUTATED)
    start = bench.suite.store.read(tree, "calc.py").index(b"n += 1")
    for code, fate in ((b"n += 0", MutantFate.KILLED), (b"n += (", MutantFate.INVALID)):
        assert bench.python.try_mutant(tree, Mutant("calc.py", 29, start, start + 6, code), [], 0.3) is fate


def test_scripts_and_children_with_another_environment_are_covered(bench):
    script = "import sys\nif sys.argv[1:]:\n    print('given')\nelse:\n    print('none')\n"
    tests = """
        import multiprocessing, runpy, subprocess, sys

        def test_script(): subprocess.run([sys.executable, "./tool.py", "a"], check=True)
        def test_module(): subprocess.run([sys.executable, "-m", "tool"], check=True)
        def test_run_path(): runpy.run_path("tool.py")
        def test_scrubbed():
            code = "import os, tool; assert 'PYTHONPATH' not in os.environ"
            subprocess.run([sys.executable, "-c", code], env={}, check=True)
        def test_spawned():
            child = multiprocessing.get_context("spawn").Process(target=runpy.run_module, args=["tool"])
            child.start()
            child.join()
    """
    run = bench.run({"tool.py": script, "test_a.py": tests}, cover=("tool.py",))
    assert run.counts == {"passed": 5}
    by_test = {test.partition("::test_")[2]: ran for test, ran in run.coverage["tool.py"].by_test.items()}
    assert by_test["script"] == {1, 2, 3}
    assert by_test["module"] == by_test["scrubbed"] == {1, 2, 5}
    assert by_test["run_path"] >= {1, 2} <= by_test["spawned"]


def test_a_module_that_an_import_hook_compiles_is_covered_and_keeps_the_hooks_work(bench):
    conftest = """
        import ast, sys
        from importlib.machinery import PathFinder, SourceFileLoader

        class Loader(SourceFileLoader):
            def source_to_code(self, data, path):
                module = ast.parse(data)
                module.body += ast.parse("HOOKED = True").body
                return compile(module, path, "exec")

        class Finder:
            def find_spec(self, name, path, target=None):
                if name == "calc":
                    spec = PathFinder.find_spec(name)
                    spec.loader = Loader(name, spec.origin)
                    return spec

        sys.meta_path.insert(0, Finder())
    """
    files = {
        "conftest.py": conftest,
        "calc.py": "def used():\n    return 1\ndef unused():\n    return 2",
        "test_a.py": "import calc\ndef test_a(): assert calc.used() and calc.HOOKED",
    }
    run = bench.run(files, cover=("calc.py",))
    assert run.green
    assert run.coverage["calc.py"].by_test == {"test_a.py::test_a": {2}}
