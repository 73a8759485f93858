"""Which differences `truegreen diff` finds in Python, and which it leaves out as noise."""

import subprocess
import sys
from textwrap import dedent

import pytest

import truegreen
from tests.support.sandboxes import RELOCATED, make_sandbox

# Each is a module with a place to edit, the old and the new text there, a test, and a part of the example.
DIFFERENT = {
    "a boundary": (
        "def fee(weight):\n    return 9 if weight {} 2500 else 4",
        (">=", ">"),
        "assert fee(10) == 4",
        "fee(2500)",
    ),
    "an option that no test sets": (
        "def title(text, shout=False):\n    return text.{}() if shout else text.title()",
        ("upper", "lower"),
        "assert title('an ox') == 'An Ox'",
        "shout=True",
    ),
    "a sequence of calls": (
        """
        class Till:
            def __init__(self):
                self._items = []
            def add(self, price):
                self._items.append(price)
            def undo(self):
                self._items.pop({})
            @property
            def total(self):
                return sum(self._items)
        """,
        ("", "0"),
        "till = Till(); till.add(3); till.add(4); assert till.total == 7",
        "till.undo()\ntill.total",
    ),
    "a changed argument": (
        "def least(values):\n    values = {}\n    values.sort()\n    return values[0]",
        ("list(values)", "values"),
        "prices = [3, 1]; assert least(prices) == 1",
        "least(prices)\nprices",
    ),
    "output": (
        "def greet(name):\n    print('Hello', name, end={})",
        ("'!'", "'.'"),
        "assert greet('Ann') is None",
        "printed.getvalue()",
    ),
    "a warning": (
        "import warnings\ndef old(n):\n    {}\n    return n",
        ("warnings.warn('gone soon', DeprecationWarning)", "pass"),
        "assert old(1) == 1",
        "caught",
    ),
    "a constant's pattern": (
        "import re\nWHOLE = re.compile(r'{}')\ndef is_number(text):\n    return bool(WHOLE.fullmatch(text))",
        (r"-?\d+", r"\d+"),
        "assert is_number('12')",
        "is_number('-",
    ),
    "a function with only type hints": (
        "def other(): return 1\ndef half(n: int) -> int:\n    return {}",
        ("n // 2", "int(n / 2)"),
        "assert other() == 1",
        "half(",
    ),
    "a docstring's example": (
        "def other(): return 1\ndef mass(p):\n    '>>> mass(dict(grams=5))'\n    return p['grams'] {}",
        ("* 2", "* 3"),
        "assert other() == 1",
        "mass(dict(grams=",
    ),
    "a file in a temporary folder": (
        "def lines(path):\n    return len(path.read_text().{})",
        ("splitlines()", "split('\\n')"),
        "file = tmp_path / 'a'; file.write_text('x\\ny'); assert lines(file) == 2",
        "write_text(",
    ),
}
ALIKE = {
    "the clock and chance": (
        "import random, time\ndef stamp(n):\n    return [{}, time.time(), random.random()], object()",
        ("n + n", "2 * n"),
        "assert stamp(1)[0][0] == 2",
    ),
    "a type that the hint rules out": (
        "def is_empty(items: list) -> bool:\n    return {}",
        ("len(items) == 0", "not items"),
        "assert is_empty([])",
    ),
    "an input that only costs more": (
        "def triangle(n):\n    return {}",
        ("n * (n + 1) // 2 if n > 0 else 0", "sum(k for k in range(n + 1))"),
        "assert triangle(4) == 10",
    ),
    "text where the tests list only numbers": (
        "def total(numbers):\n    return {}",
        ("len([n for n in numbers])", "len([n + 0 for n in numbers])"),
        "assert total([3, 5]) == 2",
    ),
}


def change(project, source, texts, test):
    old, new = (dedent(source).replace("{}", text) + "\n" for text in texts)
    tests = f"from shop import *\n\ndef test_it({'tmp_path' * ('tmp_path' in test)}):\n    {test}\n"
    project.commit({"shop.py": old, "test_shop.py": tests})
    project.write({"shop.py": new})
    return old, new


def diff(project, **options):
    return truegreen.diff(project.root, **{"python": sys.executable, "budget": 500} | options)


def printed_by(script, project, source):
    project.write({"shop.py": source})
    line = [sys.executable, "-B", "-c", script]
    return subprocess.run(line, cwd=project.root, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("kind", DIFFERENT)
@pytest.mark.slow
def test_the_example_repeats_without_truegreen(project, kind):
    *case, expected = DIFFERENT[kind]
    old, new = change(project, *case)
    found = next(each for each in diff(project).differences if expected in each.call)
    outputs = [printed_by(found.script, project, source) for source in (old, new)]
    assert outputs == [f"{found.before}\n", f"{found.after}\n"] and found.before != found.after


@pytest.mark.parametrize("kind", ALIKE)
def test_noise_is_left_out(project, kind):
    change(project, *ALIKE[kind])
    result = diff(project)
    assert result.differences == () and result.calls > 10 and not result.unreached


@pytest.mark.slow
def test_a_call_that_no_longer_ends(project):
    source = "def steps(n):\n    k = 0\n    while n {} 0:\n        n, k = n - 2, k + 1\n    return k"
    change(project, source, (">", "!="), "assert steps(4) == 2")
    (found,) = diff(project).differences
    assert (found.after, found.broke) == ("does not finish", True)


@pytest.mark.parametrize("sandbox", ["auto", "none", RELOCATED[0]])
@pytest.mark.slow
def test_a_made_up_call_changes_no_file(project, tmp_path, sandbox):
    kept = tmp_path / "kept"
    kept.write_text("mine")
    source = f"import os\ndef tidy(really=False):\n    if really: os.remove({str(kept)!r})\n    return {{}}"
    change(project, source, ("1", "2 - 1"), "assert tidy() == 1")
    before = project.fingerprint()
    make_sandbox(sandbox)
    assert (diff(project, sandbox=sandbox, budget=100).calls > 0) == (sandbox != "none")
    assert kept.read_text() == "mine" and project.fingerprint() == before


@pytest.mark.slow
def test_the_same_budget_gives_the_same_result_and_pins_it(project):
    change(project, *DIFFERENT["a sequence of calls"][:3])
    first, second = diff(project), diff(project, pin=True)
    assert (first.differences, first.calls) == (second.differences, second.calls)
    assert second.pinned == ("test_pinned.py",)
    assert truegreen.verify(project.root, python=sys.executable, mutation_time=0).verdict == "verified"


def test_a_module_that_is_gone_is_a_difference_but_no_accident(project):
    change(project, "def one(): return {}", ("1", "1"), "assert one() == 1")
    project.commit({"old.py": "def two(): return 2\n"})
    (project.root / "old.py").unlink()
    (found,) = diff(project, budget=50).differences
    assert (found.call, found.broke) == ("import old", False)


@pytest.mark.slow
def test_an_example_ends_at_the_call_and_only_edited_lines_are_unreached(project):
    source = """
        def first(text):
            if text == 'ab':
                return [1]
            {}
            elif text is Ellipsis and text:
                return None
    """
    change(project, source, ("", "elif not text: return None"), "assert first('ab')[0] == 1")
    assert not diff(project, budget=100).unreached
    change(project, "def first(text): return [1] if text {} else None", ("!= 1", ""), "assert first('a')[0]")
    assert diff(project, budget=100).differences[0].call == "first('')"


def test_a_renamed_file_and_one_that_no_import_can_name_are_no_obstacle(project):
    change(project, "def one(): return {}", ("1", "2 - 1"), "assert one() == 1")
    project.git("stash")
    project.commit({"_old.py": "def two(n):\n    if n is Ellipsis:\n        return 3\n    return 2\n"})
    project.git("stash", "pop")
    project.git("mv", "_old.py", "_new.py")
    project.write({"steps/0002_more.py": "SIZE = 2\n\nclass Step:\n    def run(self): return SIZE\n"})
    result = diff(project, budget=100)
    assert result.calls and not result.notes and "_new.py" not in result.unreached


@pytest.mark.parametrize("stub", ["pass", "return 0"])
@pytest.mark.slow
def test_no_call_of_a_stub_counts_as_having_worked(project, stub):
    change(project, "def top(values): {}", (stub, "return max(values)"), "assert top([1, 2]) == 2")
    differences = diff(project, budget=150).differences
    assert any("top([])" in each.call for each in differences) and not any(each.broke for each in differences)


NEVER = "def one(): return 1\ndef _rare(n):\n    "
UNSEEN = {
    "an import": ("from math import {} as rnd\n" + NEVER + "return rnd(n)", ("floor", "ceil"), 1),
    "a constant behind another": ("_A = {}\n_B = _A + 1\n" + NEVER + "return _B", ("5", "6"), 1),
    "a deletion": (
        "def one(n=0):\n    if n is Ellipsis:\n        {}\n        n = 1\n    return 1",
        ("print(n)", ""),
        4,
    ),
    "a body on its condition's line": (
        "def one(n=0):\n    if n is Ellipsis: return {}\n    return 1",
        ("2", "3"),
        2,
    ),
    "a handler": (
        "def one():\n    try:\n        return 1\n    except {}:\n        return 2",
        ("KeyError", "OSError"),
        5,
    ),
}


@pytest.mark.parametrize("kind", UNSEEN)
@pytest.mark.slow
def test_a_change_that_no_call_meets_is_unreached(project, kind):
    source, texts, line = UNSEEN[kind]
    change(project, source, texts, "assert one() == 1")
    assert diff(project, budget=30).unreached == {"shop.py": (line,)}
