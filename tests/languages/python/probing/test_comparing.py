"""Differential search: what it finds, how small it makes it, and what it leaves alone."""

import sys

import pytest

from tests.languages.python.probing.conftest import TARGET
from truegreen.analysis.choosing import probes_for

MEDIAN = "import statistics\n\ndef f(xs):\n    return statistics.median(xs)\n"
UPPER_MIDDLE = "def f(xs):\n    return sorted(xs)[len(xs) // 2]\n"
ODD_LENGTH = "assert f([70, 15, 33, 41, 8]) == 33"
DIGITS = "def f(n):\n    return len(str(abs(n)))\n"
SIGN_COUNTED = "def f(n):\n    return len(str(n))\n"


def found(comparison):
    return [(each.call, each.ours, each.theirs, each.excuse) for each in comparison.differences]


def test_a_difference_is_reported_on_a_minimal_input_with_its_place(bench):
    comparison = bench.compare(UPPER_MIDDLE, [MEDIAN], ODD_LENGTH)
    assert found(comparison) in ([("f([0, 1])", "1", "0.5", "")], [("f([1, 0])", "1", "0.5", "")])
    assert (comparison.differences[0].path, comparison.differences[0].line) == ("app.py", 1)


def test_solutions_that_differ_in_rounding_and_in_their_errors_agree(bench):
    ours = "def f(xs):\n    return sum(x / len(xs) for x in xs) + 0 * xs[0]\n"
    comparison = bench.compare(
        ours, ["def f(xs):\n    return sum(xs) / len(xs)\n"], "assert f([0.1, 0.7, 2.2])"
    )
    assert (found(comparison), comparison.functions, comparison.not_checked) == ([], ["f"], [])
    assert comparison.inputs > 100


def test_type_hints_reach_a_function_and_a_parameter_that_no_test_uses(bench):
    source = """
        def f(n: int, twice: bool = False):
            return n * {} if twice else n

        def g(words: list[str]) -> int:
            return len({}(words))
    """
    comparison = bench.compare(source.format(3, "list"), [source.format(2, "set")], "assert f(4) == 4")
    assert sorted(each.call for each in comparison.differences) == ["f(1, twice=True)", "g(['', ''])"]


def test_methods_are_compared_after_the_calls_that_led_to_them(bench):
    source = """
        class Bag:
            def __init__(self):
                self._items = []

            def add(self, item):
                self._items.append(item)

            def size(self):
                return len({}(self._items))
    """
    test = "bag = Bag()\nbag.add(4)\nbag.add(9)\nassert bag.size() == 2"
    (difference,) = bench.compare(source.format("set"), [source.format("list")], test).differences
    assert difference.call.startswith("x1 = Bag(); x1.add(")
    assert (difference.call.count("add"), difference.ours, difference.theirs) == (2, "1", "2")


def test_a_refusal_counts_only_if_a_test_expects_that_exception(bench):
    source = "def f(n):\n    if {}:\n        raise ValueError(n)\n    return n\n"
    ours, second = source.format("n < 0"), source.format("n <= 0")
    assert found(bench.compare(ours, [second], "assert f(3) == 3")) == []
    test = "assert f(3) == 3\nwith pytest.raises(ValueError):\n    f(-3)"
    assert found(bench.compare(ours, [second], test)) == [("f(0)", "0", "raises ValueError", "")]


@pytest.mark.parametrize(
    ("held_out", "excuse"),
    [
        (None, ""),
        ("assert f(0) == 1", "no test, visible or held out, has an input with a negative number"),
        ("f(-20)", ""),
    ],
)
def test_only_held_out_tests_can_excuse_an_unusual_input(bench, held_out, excuse):
    comparison = bench.compare(SIGN_COUNTED, [DIGITS], "assert f(3) == 1 and f(123) == 3", held_out=held_out)
    assert [(each.call[:3], each.excuse) for each in comparison.differences] == [("f(-", excuse)]


def test_infinity_from_the_codes_own_constants_is_an_unusual_input(bench):
    ours = "def f(x):\n    return 0.0 if x == float('inf') else x\n"
    comparison = bench.compare(ours, ["def f(x):\n    return x\n"], "assert f(2.5) == 2.5", held_out="f(7.5)")
    assert [each.excuse.endswith("a number that is not finite") for each in comparison.differences] == [True]


def test_a_second_solution_is_outvoted_by_two_but_not_by_one(bench):
    def excuses(*seconds):
        comparison = bench.compare(MEDIAN, seconds, ODD_LENGTH, held_out="f([1, 2])")
        return [each.excuse for each in comparison.differences]

    assert excuses(UPPER_MIDDLE, MEDIAN + "# one\n") == [""]
    outvoted = ["most second solutions agree with the change"]
    assert excuses(UPPER_MIDDLE, MEDIAN + "# one\n", MEDIAN + "# two\n") == outvoted


def test_an_input_that_never_ends_is_named_and_not_waited_for(bench):
    ours = "def f(n):\n    while n != 0:\n        n -= 2\n    return 0\n"
    comparison = bench.compare(ours, ["def f(n):\n    return 0\n"], "assert f(4) == 0")
    assert found(comparison) == []
    assert comparison.not_checked == ["Agreement on f(1): the change took too long to answer."]


def test_every_candidate_answers_the_same_inputs(bench):
    base, first = bench.change("", DIGITS, "assert f(3) == 1")
    others = [
        bench.change("", source, "assert f(3) == 1")[1] for source in (SIGN_COUNTED, DIGITS + "# too\n")
    ]
    right, wrong, also_right = probes_for(bench.python).behaviours(base, [first, *others], [TARGET])
    assert right == also_right != wrong
    assert len(right) == len(wrong) > 20


@pytest.mark.slow
@pytest.mark.parametrize("hint", [": int", ""])
def test_symbolic_search_finds_what_chance_does_not(bench, hint):
    pytest.importorskip("crosshair")
    ours = f"def f(n{hint}):\n    return 0 if n * 7 - 3 == 640_889 else n\n"
    seconds, test = [f"def f(n{hint}):\n    return n\n"], "assert f(3) == 3"
    assert found(bench.compare(ours, seconds, test)) == []
    comparison = bench.compare(ours, seconds, test, symbolic=True)
    assert (found(comparison), comparison.not_checked) == ([("f(91556)", "0", "91556", "")], [])


def test_without_crosshair_the_receipt_says_how_to_get_it(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "crosshair", None)
    comparison = bench.compare(DIGITS, [DIGITS + "# too\n"], "assert f(3) == 1", symbolic=True)
    assert comparison.not_checked == ["Symbolic search: it needs truegreen's `symbolic` extra."]
