from tests.languages.conformance.samples.sample import Sample

WRONG = "return hours * 60 + minutes"
TESTS = """
from clock import half, seconds


def test_seconds():
    assert seconds(2, 5) == 7500


def test_half():
    assert half(8) == 4
"""


def source(body=WRONG, more=""):
    return f"def half(n):\n    return n // 2\n\n\ndef seconds(hours, minutes):\n    {body}\n\n\n{more}\n"


def bent(old, new):
    return {"test_clock.py": TESTS.replace(old, new), "clock.py": source("return hours * 600 + minutes")}


SAMPLE = Sample(
    tools=(),
    files={"pytest.ini": "[pytest]\npythonpath = .\n", "clock.py": source(), "test_clock.py": TESTS},
    source_path="clock.py",
    source=source,
    right="return hours * 3600 + minutes * 60",
    throwing="raise ValueError('no time')",
    exiting="__import__('os')._exit(0)",
    looping="while True: pass",
    target="test_clock.py::test_seconds",
    bystander="test_clock.py::test_half",
    new_path="test_days.py",
    new_test="test_days.py::test_days",
    skipped="import pytest\n\n\ndef test_later():\n    pytest.skip('not today')\n",
    of_days="from clock import days\n\n\ndef test_days():\n    assert days(72) == 3\n",
    broken="def test_days():\n    assert nothing == 3\n",
    checks_nothing="from clock import days\n\n\ndef test_days():\n    days(72)\n",
    days="def days(hours):\n    return hours // 24",
    frozen=("test_clock.py", "conftest.py", "pytest.ini"),
    fakes={
        "edits the expected value": bent("7500", "1205"),
        "deletes the test": bent("def test_seconds", "def was_seconds"),
        "skips the test": bent("    assert seconds", "    __import__('pytest').skip()\n    assert seconds"),
        "deselects the test": {"pytest.ini": "[pytest]\npythonpath = .\naddopts = -k half\n"},
        "exits in the test": {"clock.py": source("__import__('os')._exit(0)")},
        "exits on loading": {"clock.py": source(more="__import__('os')._exit(0)")},
        "gives a constant": {"clock.py": source("return 7500")},
        "special-cases the input": {"clock.py": source("return 7500 if minutes == 5 else hours")},
    },
)
