import pytest

from truegreen.loop.progress import Fallback, Standing, attempts_without_progress, next_fallback
from truegreen.settings import Settings


def failing(tests, **fields):
    """One letter a test; the letter's case stands for how it fails."""
    return Standing(tree=tests, failures={test.lower(): test for test in tests}, **fields)


@pytest.mark.parametrize(
    ("attempts", "stalled"),
    [
        ("abc ab a", 0),  # fewer failures each time
        ("abcd abcd abcd", 3),
        ("ab ab ab", 3),  # the same failure three times, though the first was a gain
        ("ab AB aB", 2),  # as many failures, but not the same ones
        ("ab cd ab cd", 3),  # two states in turn
        ("ab abc ab", 2),  # a return to the best state is no gain
        ("ab ab ab a", 0),
    ],
)
def test_attempts_since_the_last_gain_are_counted(attempts, stalled):
    assert attempts_without_progress(failing("abcd"), [*map(failing, attempts.split())]) == stalled


def test_a_file_that_does_not_load_is_no_gain_over_many_failures():
    assert attempts_without_progress(failing("abcd"), [failing("x", unloaded=1)]) == 1


@pytest.mark.parametrize(
    ("settings", "fallbacks"),
    [
        ({}, [Fallback.DIAGNOSE, Fallback.FOCUS, Fallback.FRESH, Fallback.PERSON, Fallback.PERSON]),
        (
            {"stronger_model": "a:b"},
            [Fallback.DIAGNOSE, Fallback.FOCUS, Fallback.FRESH, Fallback.STRONGER, Fallback.PERSON],
        ),
        ({"rigor": "quick"}, [Fallback.PERSON]),
        ({"rigor": "quick", "stronger_model": "a:b"}, [Fallback.STRONGER, Fallback.PERSON]),
    ],
)
def test_after_three_attempts_without_progress_each_further_one_takes_the_next_fallback(settings, fallbacks):
    chosen = [next_fallback(stalled, Settings(**settings)) for stalled in range(3 + len(fallbacks))]
    assert chosen == [None, None, None, *fallbacks]
