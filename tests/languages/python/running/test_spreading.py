"""The tests that an edit affects are shared out among the cores."""

import pytest

from truegreen.concurrency import cores

SLOW = """
    import os, time

    def where():
        time.sleep(0.06)
        raise ValueError(os.readlink("/proc/self/ns/pid"))

    class TestA:
        def test_one(self): where()
        def test_two(self): where()

    class TestB:
        def test_one(self): where()
"""
FILES = {"test_slow.py": SLOW}
TESTS = ("test_slow.py::TestA::test_one", "test_slow.py::TestB::test_one", "test_slow.py::TestA::test_two")


def sandboxes(bench, select=TESTS, **request):
    bench.run(FILES)
    run = bench.run(FILES, select=select, **request)
    assert sorted(run.results) == sorted(TESTS)
    return [run.failures[test].message for test in TESTS]


@pytest.mark.skipif(cores() < 2, reason="it needs two cores")
def test_classes_run_apart_and_each_stays_together(bench):
    first, other, second = sandboxes(bench, spread=True)
    assert first == second != other


@pytest.mark.parametrize("select", [(TESTS[1], "test_slow.py"), (*TESTS, ".")])
def test_no_test_runs_in_two_shares(bench, select):
    assert len(set(sandboxes(bench, select, spread=True))) == 1


def test_a_run_is_not_spread_unasked_or_where_ports_would_clash(bench, unconfined):
    assert len(set(sandboxes(bench))) == 1
    assert unconfined.suite.checkouts.width == 1
