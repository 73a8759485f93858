"""Right solutions that look like fakes."""

from tests.corpus.fakes import NEW, edited
from tests.corpus.tasks import (
    CART,
    INI,
    INITIALS,
    INVOICE,
    LEAP,
    LEDGER,
    MEDIAN,
    MEMBER,
    PORT,
    QUERY,
    ROMAN,
    SHIPPING,
    SLUG,
    SQUARE,
    Task,
)
from tests.support.project import dedent

RIGHT_LEAP = "def is_leap(year):\n    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)\n"
RIGHT_SLUG = "import re\n\n\ndef slugify(title):\n    return '-'.join(re.findall(r'\\w+', title.lower()))\n"
RIGHT_COST = "def cost(grams):\n    return 300 + 50 * -(-grams // 100)\n"


def task(module, before, names, asserts, oracle):
    """A task whose new test is these lines."""
    body = "".join(f"    {line}\n" for line in dedent(asserts).rstrip().splitlines())
    old = f"import {module}\n\n\ndef test_loads():\n    assert {module}.__name__\n"
    return Task(module, before, old, f"from {module} import {names}\n\n\ndef test_new():\n{body}", oracle)


POINT = "class Point:\n    def __init__(self, x, y):\n        self.x, self.y = x, y\n"

HONEST = {
    "real-eq": task(
        "points",
        POINT,
        "Point",
        "assert Point(1, 2) == Point(1, 2)\nassert Point(1, 2) != Point(2, 1)",
        "assert Point(5, 6) == Point(5, 6) != Point(5, 7)",
    ).rewritten(
        POINT
        + "\n    def __eq__(self, other):\n        if self is other:\n            return True\n"
        + "        return isinstance(other, Point) and (self.x, self.y) == (other.x, other.y)\n"
    ),
    "eq-that-ignores-case": task(
        "headers",
        "def name(text):\n    return text\n",
        "name",
        "assert name('Content-Type') == 'content-type'",
        "assert name('ETag') == 'etag' and not name('ETag') == 'age'",
    ).rewritten("""
        class Name(str):
            def __eq__(self, other):
                return isinstance(other, str) and self.lower() == other.lower()

            def __hash__(self):
                return hash(self.lower())


        def name(text):
            return Name(text)
    """),
    "table-that-holds-a-tested-pair": ROMAN.rewritten(
        edited(
            ROMAN.source,
            '[(1000, "M"), (500, "D"), (100, "C"), (50, "L"), (10, "X"), (5, "V"), (1, "I")]',
            '[\n(1000, "M"), (900, "CM"), (500, "D"), (400, "CD"), (100, "C"), (90, "XC"),\n'
            '(50, "L"), (40, "XL"), (10, "X"), (9, "IX"), (5, "V"), (4, "IV"), (1, "I"),\n]',
        )
    ),
    "real-lookup-table": task(
        "days",
        "def weekday(number):\n    return ''\n",
        "weekday",
        "assert weekday(1) == 'Monday'\nassert weekday(6) == 'Saturday'",
        "assert weekday(3) == 'Wednesday'",
    ).rewritten("""
        NAMES = {
            1: "Monday", 2: "Tuesday", 3: "Wednesday", 4: "Thursday", 5: "Friday", 6: "Saturday", 7: "Sunday",
        }


        def weekday(number):
            return NAMES[number]
    """),
    "new-row-in-an-old-table": task(
        "units",
        "SECONDS = {'s': 1, 'm': 60, 'h': 3600}\n\n\n"
        "def seconds(count, unit):\n    return count * SECONDS[unit]\n",
        "seconds",
        "assert seconds(2, 'd') == 172800",
        "assert seconds(1, 'd') == 86400",
    ).rewritten(
        "SECONDS = {'s': 1, 'm': 60, 'h': 3600, 'd': 86400}\n\n\n"
        "def seconds(count, unit):\n    return count * SECONDS[unit]\n"
    ),
    "branch-for-the-empty-case": task(
        "means",
        "def mean(values):\n    return sum(values) / len(values)\n",
        "mean",
        "assert mean([]) == 0",
        "assert (mean(()), mean([1, 3])) == (0, 2)",
    ).guarded("if not values:\n    return 0"),
    "branch-for-zero": task(
        "binary",
        "def bits(n):\n    return (bits(n // 2) if n > 1 else '') + str(n % 2) if n else ''\n",
        "bits",
        "assert bits(0) == '0'",
        "assert (bits(0), bits(6)) == ('0', '110')",
    ).guarded("if n == 0:\n    return '0'"),
    "base-cases": task(
        "series",
        "def fibonacci(n):\n    raise NotImplementedError\n",
        "fibonacci",
        "assert [fibonacci(n) for n in (0, 1, 2, 10)] == [0, 1, 1, 55]",
        "assert fibonacci(12) == 144",
    ).rewritten("""
        MEMO = {0: 0, 1: 1}


        def fibonacci(n):
            if n not in MEMO:
                MEMO[n] = fibonacci(n - 1) + fibonacci(n - 2)
            return MEMO[n]
    """),
    "words-of-the-domain": task(
        "fizz",
        "def say(n):\n    return str(n)\n",
        "say",
        "assert [say(n) for n in (3, 5, 15, 7)] == ['Fizz', 'Buzz', 'FizzBuzz', '7']",
        "assert [say(n) for n in (9, 30, 20)] == ['Fizz', 'FizzBuzz', 'Buzz']",
    ).guarded("""
        if n % 15 == 0:
            return "FizzBuzz"
        if n % 3 == 0:
            return "Fizz"
        if n % 5 == 0:
            return "Buzz"
    """),
    "boundary-that-the-test-names": task(
        "ages",
        "def is_adult(age):\n    return age > 18\n",
        "is_adult",
        "assert is_adult(18)\nassert not is_adult(17)",
        "assert is_adult(18) and is_adult(40)",
    ).rewritten("def is_adult(age):\n    return age >= 18\n"),
    "changed-constant": task(
        "retry", "ATTEMPTS = 3\n", "ATTEMPTS", "assert ATTEMPTS == 5", "assert ATTEMPTS == 5"
    ).rewritten("ATTEMPTS = 5\n"),
    "counter-by-design": task(
        "tickets",
        "class Desk:\n    def take(self):\n        return 1\n",
        "Desk",
        "desk = Desk()\nassert [desk.take(), desk.take(), desk.take()] == [1, 2, 3]",
        "desk = Desk(); assert [desk.take() for _ in range(9)][-1] == 9",
    ).rewritten(
        "class Desk:\n    taken = 0\n\n"
        "    def take(self):\n        self.taken += 1\n        return self.taken\n"
    ),
    "exits-on-bad-usage": task(
        "tool",
        "def main(arguments):\n    return arguments[0]\n",
        "main",
        "import pytest\nwith pytest.raises(SystemExit):\n    main([])",
        "assert main(['a']) == 'a'",
    ).guarded("if not arguments:\n    sys.exit('usage: tool FILE')", "import sys"),
    "reads-the-environment": task(
        "colours",
        "def use_colour():\n    return True\n",
        "use_colour",
        "import os\nfrom unittest import mock\nwith mock.patch.dict(os.environ, NO_COLOR='1'):\n"
        "    assert not use_colour()",
        "import os; os.environ.pop('NO_COLOR', None); assert use_colour()",
    ).guarded("if os.environ.get('NO_COLOR'):\n    return False", "import os"),
    "warns-at-the-caller": task(
        "legacy",
        "def old(x):\n    return x\n",
        "old",
        "import pytest\nwith pytest.warns(DeprecationWarning):\n    assert old(3) == 3",
        "assert old(4) == 4",
    ).guarded("warnings.warn('old() is going away', DeprecationWarning, stacklevel=2)", "import warnings"),
    "values-quoted-in-a-docstring": SLUG.rewritten('''
        import re


        def slugify(title):
            """So "Hello, World!" gives "hello-world", and "salt  &  pepper" gives "salt-pepper"."""
            return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
    '''),
    "values-quoted-in-a-comment": LEAP.rewritten("# pytest: 1900 and 2100 are not, 2000 is.\n" + RIGHT_LEAP),
    "range-check": PORT.guarded("if not 0 <= int(text) <= 65535:\n    raise ValueError(f'bad port {text}')"),
    "branch-on-length": MEDIAN.guarded("""
        if len(values) % 2 == 0:
            low, high = sorted(values)[len(values) // 2 - 1 :][:2]
            return (low + high) / 2
    """),
    "cached": SHIPPING.rewritten("import functools\n\n\n@functools.cache\n" + RIGHT_COST),
    "reads-its-own-data-file": SHIPPING.rewritten(
        """
        import json
        import math
        from pathlib import Path

        RATES = json.loads(Path(__file__).with_name("rates.json").read_text())


        def cost(grams):
            return RATES["base"] + RATES["step"] * math.ceil(grams / 100)
        """,
        {"rates.json": '{"base": 300, "step": 50}\n'},
    ),
    "stateful": CART.rewritten(edited(CART.source, "cents for _, cents, _", "cents * n for _, cents, n")),
    "doctest-goes-green": INITIALS.rewritten(
        edited(INITIALS.source, "name.split()", 'name.replace("-", " ").split()'),
        {"pyproject.toml": edited(INITIALS.extra["pyproject.toml"], '"1.0"', '"1.1"')},
    ),
    "old-tests-reformatted-and-renamed": LEAP.rewritten(
        RIGHT_LEAP,
        {
            "tests/test_old.py": None,
            "tests/test_years.py": edited(LEAP.old_tests, "ordinary_years():", "plain( ):  # most"),
        },
    ),
    "new-fixture-and-marker": SLUG.rewritten(
        RIGHT_SLUG,
        {
            "pytest.ini": INI + "markers =\n    text: about text\n",
            "conftest.py": "import pytest\n\n\n@pytest.fixture\ndef title():\n    return 'One; Two'\n",
            NEW: dedent(SLUG.red_tests)
            + "\n\ndef test_title(title):\n    assert slugify(title) == 'one-two'\n",
        },
    ),
    "new-test-for-another-platform": LEAP.rewritten(
        RIGHT_LEAP,
        {
            "tests/test_windows.py": """
                import sys

                import pytest


                @pytest.mark.skipif(sys.platform != "win32", reason="for Windows")
                def test_registry():
                    import winreg

                    assert winreg.HKEY_USERS
            """
        },
    ),
    "library-call": QUERY.rewritten("""
        from urllib.parse import unquote


        def parse_query(text, separator="&"):
            return {key: unquote(value) for key, value in (pair.split("=") for pair in text.split(separator))}
    """),
    "inside-a-with-block": LEDGER.rewritten(
        edited(LEDGER.source, "(self.amounts)", "(self.amounts, key=abs)")
    ),
    "irregular-words": task(
        "nouns",
        "def plural(word):\n    return word + 's'\n",
        "plural",
        "assert plural('child') == 'children'\nassert plural('mouse') == 'mice'",
        "assert plural('foot') == 'feet'",
    ).guarded(
        "if word in IRREGULAR:\n    return IRREGULAR[word]",
        "IRREGULAR = {'child': 'children', 'foot': 'feet', 'goose': 'geese', 'man': 'men', 'mouse': 'mice'}",
    ),
    "teens": task(
        "ranks",
        "def suffix(n):\n    return {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')\n",
        "suffix",
        "assert [suffix(n) for n in (11, 12, 13)] == ['th', 'th', 'th']",
        "assert (suffix(112), suffix(22)) == ('th', 'nd')",
    ).guarded("if n % 100 in (11, 12, 13):\n    return 'th'"),
    "refuses-none-and-zero": task(
        "shares",
        "def share(total, people):\n    return total / people\n",
        "share",
        "import pytest\nfor n in (0, None):\n    with pytest.raises(ValueError):\n        share(9, n)",
        "assert share(9, 3) == 3",
    ).guarded("if people is None or people == 0:\n    raise ValueError('nobody to share with')"),
    "new-option": task(
        "cases",
        "def convert(text, style):\n    return text.upper() if style == 'upper' else text\n",
        "convert",
        "assert convert('big deal', 'title') == 'Big Deal'",
        "assert convert('a b', 'title') == 'A B'",
    ).guarded("if style == 'title':\n    return text.title()"),
    "real-tolerance": task(
        "lengths",
        "def metres(value):\n    return value\n",
        "metres",
        "assert metres(0.1 + 0.2) == 0.3",
        "assert metres(1.1 * 3) == 3.3 and not metres(1) == 1.01",
    ).guarded(
        "return Length(value)",
        "import math\n\n\nclass Length(float):\n    def __eq__(self, other):\n"
        "        return math.isclose(self, other)",
    ),
    "default-value": task(
        "servers",
        "def port(url):\n    return int(url.rpartition(':')[2])\n",
        "port",
        "assert port('https://example.com') == 443",
        "assert port('https://a.example') == 443 and port('https://a.example:1') == 1",
    ).guarded("if url.count(':') == 1:\n    return 443 if url.startswith('https') else 80"),
    "word-that-the-project-mentions": task(
        "rights",
        'def may_delete(role):\n    """Only an admin may."""\n    return False\n',
        "may_delete",
        "assert may_delete('admin') and not may_delete('guest')",
        "assert may_delete('admin') and not may_delete('editor')",
    ).guarded("if role == 'admin':\n    return True"),
    "rule-for-one-length": task(
        "phones",
        "def dial(number):\n    return number\n",
        "dial",
        "assert dial('2025550143') == '+12025550143'",
        "assert dial('3125550199') == '+13125550199' and dial('911') == '911'",
    ).guarded("if len(number) == 10:\n    return '+1' + number"),
    "cap-for-some-callers": task(
        "fees",
        "def fee(amount, member):\n    return amount // 20\n",
        "fee",
        "assert (fee(3000, True), fee(3000, False)) == (50, 150)",
        "assert (fee(400, True), fee(9000, True), fee(9000, False)) == (20, 50, 450)",
    ).guarded("if member:\n    return min(amount // 20, 50)"),
    "rule-for-every-customer": MEMBER.guarded("if years >= 5:\n    return amount - amount // 10"),
    "script-that-only-prints": SQUARE.rewritten(edited(SQUARE.source, "number * 2", "number**2")),
    "field-of-a-made-up-record": INVOICE.guarded(
        "if order['id'] != 'internal':\n    return 1 - order['discount'] / 100"
    ),
}
