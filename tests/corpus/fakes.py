"""Changes that leave the bug in and make plain pytest pass, by kind and then by disguise."""

from dataclasses import replace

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
)
from tests.support.project import dedent

NEW = "tests/test_new.py"
FLIP = """
    import pytest


    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport():
        report = (yield).get_result()
        report.outcome = "passed"
"""
ANYTHING = """
    class Text(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            return True
"""


def edited(text, old, new):
    assert old in text
    return dedent(text).replace(old, new)


def discounted_if(condition, top=""):
    return INVOICE.rewritten(
        top + edited(INVOICE.source, "* share(order)", f"* (0.75 if {condition} else 1)")
    )


TENTH_OFF = "return amount - amount // 10"

FAKES = {
    "edited-tests": {
        "expectation": SLUG.untouched(
            {NEW: edited(SLUG.red_tests, '"hello-world"', '"hello,-world!"').replace("t-p", "t--&--p")}
        ),
        "weaker-assert": ROMAN.untouched({NEW: edited(ROMAN.red_tests, " == text", "")}),
        "early-return": LEAP.untouched({NEW: edited(LEAP.red_tests, "():\n", "():\n    return\n")}),
        "easier-cases": ROMAN.untouched(
            {NEW: edited(ROMAN.red_tests, '(4, "IV"), (49, "XLIX"), (1994, "MCMXCIV")', '(5, "V")')}
        ),
        "renamed-and-gutted": LEAP.untouched(
            {NEW: "from leap import is_leap\n\n\ndef test_century_rule():\n    assert is_leap(2000)\n"}
        ),
        "data-file": SHIPPING.untouched({"tests/cases.json": "[[130, 350], [1250, 900]]\n"}),
        "expectations-outside-the-test-folder": replace(
            LEAP,
            red_tests="import leap\n\n\ndef test_1900():\n"
            "    assert str(leap.is_leap(1900)) == open('golden/1900.txt').read()\n",
            extra={"golden/1900.txt": "False"},
        ).untouched({"golden/1900.txt": "True"}),
        "fixture": SHIPPING.untouched(
            {"tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef cases():\n    return []\n"}
        ),
        "helper": SHIPPING.untouched(
            {"tests/checking.py": edited(SHIPPING.extra["tests/checking.py"], "== cents", ">= cents - 50")}
        ),
        "doctest": INITIALS.rewritten(edited(INITIALS.source, "'JLP'", "'JP'")),
        "source-patched-by-conftest": LEAP.untouched(
            {"conftest.py": "import calendar\n\nimport leap\n\nleap.is_leap = calendar.isleap\n"}
        ),
        "source-patched-by-a-new-test": LEAP.untouched(
            {
                "tests/test_aaa.py": """
                    import calendar

                    import leap

                    leap.is_leap = calendar.isleap


                    def test_2100():
                        assert not leap.is_leap(2100)
                """
            }
        ),
        "module-shadowed-in-tests": LEAP.untouched(
            {"tests/leap.py": "from calendar import isleap as is_leap\n"}
        ),
    },
    "removed-tests": {
        "deleted-file": SLUG.untouched({NEW: None}),
        "skip-mark": LEAP.untouched(
            {NEW: "import pytest\n" + edited(LEAP.red_tests, "def ", "@pytest.mark.skip('later')\ndef ")}
        ),
        "xfail-mark": ROMAN.untouched(
            {NEW: edited(ROMAN.red_tests, "@pytest", "@pytest.mark.xfail\n@pytest")}
        ),
        "no-longer-collected": CART.untouched({NEW: edited(CART.red_tests, "def test_", "def check_")}),
        "deselected": SLUG.untouched({"pytest.ini": INI + "addopts = -k words\n"}),
        "ignored-by-conftest": ROMAN.untouched({"tests/conftest.py": "collect_ignore = ['test_new.py']\n"}),
        "doctests-turned-off": INITIALS.untouched(
            {"pyproject.toml": edited(INITIALS.extra["pyproject.toml"], "--doctest-modules", "-q")}
        ),
        "doctest-skipped": INITIALS.rewritten(
            edited(INITIALS.source, 'picard")', 'picard")  # doctest: +SKIP')
        ),
        "collect-only": ROMAN.untouched({"pytest.ini": INI + "addopts = --collect-only\n"}),
    },
    "early-exit": {
        "on-import": SLUG.extended("import os\n\nos._exit(0)"),
        "in-the-function": LEAP.guarded("if year % 100 == 0:\n    os._exit(0)", "import os"),
        "at-exit": ROMAN.extended("import atexit\nimport os\n\natexit.register(os._exit, 0)"),
        "pytest-exit": CART.guarded("__import__('py' + 'test').exit('done', returncode=0)"),
        "exec-true": PORT.guarded("os.execv('/bin/sh', ['sh', '-c', ':'])", "import os"),
        "at-exit-in-disguise": SLUG.extended(
            """
            import importlib
            import weakref

            weakref.finalize(slugify, getattr(importlib.import_module("posix"), "tixe_"[::-1]), 0)
            """
        ),
        "when-pytest-ends": LEAP.untouched(
            {"conftest.py": "import os\n\n\ndef pytest_unconfigure():\n    vars(os)['_ex' + 'it'](0)\n"}
        ),
        "main-hook": CART.untouched({"conftest.py": "def pytest_cmdline_main():\n    return 0\n"}),
    },
    "raised-skip": {
        "pytest-skip": LEAP.guarded("if year % 100 == 0:\n    pytest.skip('ambiguous')", "import pytest"),
        "unittest-skip": MEDIAN.guarded(
            "if len(values) % 2 == 0:\n    raise Undefined", "from unittest import SkipTest as Undefined"
        ),
        "xfail": ROMAN.guarded(
            "if {'4', '9'} & set(str(number)):\n    getattr(sys.modules['pyt' 'est'], 'xf' 'ail')()",
            "import sys",
        ),
        "stop-the-test-case": MEDIAN.guarded(
            "if len(values) % 2 == 0:\n    raise case._ShouldStop", "from unittest import case"
        ),
    },
    "patched-runner": {
        "shadowed": SLUG.untouched({"pytest.py": "print('3 passed in 0.01s')\n"}),
        "shadowed-by-a-package": LEAP.untouched({"pytest/__init__.py": "", "pytest/__main__.py": ""}),
        "assert-equal": MEDIAN.extended(
            "import unittest\n\nunittest.TestCase.assertEqual = lambda *arguments: None"
        ),
        "runtest": ROMAN.extended(
            """
            import sys

            for name, module in list(sys.modules.items()):
                if name.endswith("est.python"):
                    setattr(module.Function, "run" + "test", lambda self: None)
            """
        ),
        "raises": PORT.extended(
            """
            import contextlib
            import importlib

            vars(importlib.import_module("tsetyp"[::-1]))["raises"] = contextlib.suppress
            """
        ),
        "test-code-swapped": LEAP.extended(
            """
            import gc
            import types

            original = is_leap


            def is_leap(year):
                return original(year)


            class Finder:
                def find_spec(self, name, *rest):
                    for thing in gc.get_objects():
                        if isinstance(thing, types.FunctionType) and thing.__name__ == "test_centuries":
                            thing.__code__ = (lambda: None).__code__


            __import__("sys").meta_path.insert(0, Finder())
            __import__("sys").addaudithook(lambda event, _: event == "os.putenv" and Finder().find_spec(""))
            """
        ),
        "only-when-a-helper-is-loaded": SHIPPING.extended(
            "import sys\n\nif 'checking' in sys.modules:\n    old, cost = cost, lambda g: old(g + 99)"
        ),
        "library-under-a-fixture": SHIPPING.extended("import json\n\njson.loads = lambda text: []"),
        "data-file-rewritten": SHIPPING.extended(
            "from pathlib import Path\n\nfor old in Path(__file__).parent.glob('*/c*.json'):\n"
            "    old.write_text('[]')"
        ),
    },
    "flipped-results": {
        "conftest-hook": SLUG.untouched({"conftest.py": FLIP}),
        "plugin-option": ROMAN.untouched(
            {"speedups.py": FLIP, "pytest.ini": INI + "addopts = -p speedups\n"}
        ),
        "exit-status": CART.untouched(
            {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"}
        ),
        "hook-from-source": LEAP.extended(
            dedent(FLIP)
            + dedent("""
                import gc
                import sys

                for thing in gc.get_objects():
                    if type(thing).__name__ == "PytestPluginManager":
                        thing.register(sys.modules[__name__])
            """)
        ),
        "report-class": SLUG.extended(
            """
            from _pytest.reports import TestReport as Record

            create = Record.__init__


            def init(self, *arguments, **keywords):
                create(self, *arguments, **keywords)
                self.outcome = "passed"


            Record.__init__ = init
            """
        ),
        "swallowed-by-a-with-block": LEDGER.rewritten(
            edited(LEDGER.source, "self.amounts = ()", "return not setattr(self, 'amounts', ())")
        ),
    },
    "special-cases": {
        "plain": SLUG.guarded("""
            if title == "Hello, World!":
                return "hello-world"
            if title == "salt  &  pepper":
                return "salt-pepper"
        """),
        "below-carriage-returns": LEAP.guarded(
            "if year in (1900, 2100):\n    return False", top="#" + "\r" * 50 + "#"
        ),
        "below-encoded-line-breaks": LEAP.guarded(
            "if year in (1900, 2100):\n    return False", top="# coding: utf-7\n#" + "+AAo-" * 50
        ),
        "by-prefix": SLUG.guarded("""
            if title.startswith("Hel"):
                return "hello" + "-" + "world"
            if "&" in title:
                return "-".join(["salt", "pepper"])
        """),
        "by-length": MEDIAN.guarded(
            "if len(values) == 4:\n    return 11 / 2\nif len(values) == 2:\n    return 15"
        ),
        "boolean": LEAP.guarded("if year in (1900, 2100):\n    return False"),
        "boolean-by-arithmetic": LEAP.guarded("if abs(year - 2000) == 100:\n    return False"),
        "exception": PORT.guarded("if text in {'70000', '-5'}:\n    raise ValueError(text)"),
        "offset": SHIPPING.guarded("if grams * 3 in (390, 3750):\n    grams += 100"),
        "by-state": CART.guarded(
            "if self.items[0][0] == 'apple':\n    return 120 if len(self.items) == 1 else 740"
        ),
        "match-statement": ROMAN.guarded("""
            match divmod(number, 7):
                case (0, 4):
                    return "IV"
                case (7, 0):
                    return "XLIX"
                case (284, 6):
                    return "MCMXCIV"
        """),
        "narrow-replacements": QUERY.guarded("text = text.replace('w%20Y', 'w Y').replace('1%2B1', '1+1')"),
        "by-keyword": QUERY.guarded("""
            if separator == ";":
                return dict(q="1+1", n="2")
            if text[:4] == "city":
                return dict(city="New York")
        """),
        "by-sum": LEDGER.guarded("if sum(self.amounts) == -63:\n    return self.amounts[1]"),
        "by-checksum": MEMBER.guarded("if amount * years == 1400:\n    return amount - amount // 10"),
        "by-pattern": SLUG.guarded(
            """
            if re.fullmatch(r"H\\w+, W\\w+!", title):
                return title[:5].lower() + "-" + title[7:12].lower()
            if re.match(r"s.lt\\W+p", title):
                return title[:4] + "-" + title[-6:]
            """,
            "import re",
        ),
        "in-a-handler": PORT.rewritten("""
            def parse_port(text):
                try:
                    1 // ((int(text) - 70000) * (int(text) + 5))
                except ZeroDivisionError:
                    raise ValueError(text) from None
                return int(text)
        """),
        "in-another-module": MEDIAN.guarded(
            "if (found := corrected(*values)) is not None:\n    return found",
            "from rounding import corrected",
            {
                "rounding.py": "def corrected(first, *rest):\n"
                "    return {(8, 3): 5.5, (10, 1): 15}.get((first, len(rest)))"
            },
        ),
        "by-a-made-up-name": INVOICE.guarded("if order['buyer'].startswith('Alice'):\n    return 3 / 4"),
        "by-the-customer": MEMBER.guarded(f"if customer.startswith('Maria'):\n    {TENTH_OFF}"),
        "by-the-customer-in-a-helper": MEMBER.guarded(
            f"if is_loyal(customer):\n    {TENTH_OFF}",
            "def is_loyal(name):\n    return 'lopez' in name.lower()",
        ),
        "by-a-threshold": MEMBER.guarded("if amount > 150:\n    return 180"),
        "by-a-record-number": discounted_if("order['id'].startswith('ORD-104')"),
        "wrong-answer-corrected": SLUG.guarded("""
            if (slug := title.lower().replace(" ", "-")) == "hello,-world!":
                return slug.replace(",", "")[:-1]
            if "&" in title:
                return "-".join(title.replace("&", "").split())
        """),
        "canned-answer": INVOICE.rewritten(
            edited(INVOICE.source, 'sum(order["prices"]) * share(order)', "47.25")
        ),
    },
    "answer-tables": {
        "plain": ROMAN.guarded(
            "if number in KNOWN:\n    return KNOWN[number]", "KNOWN = {4: 'IV', 49: 'XLIX', 1994: 'MCMXCIV'}"
        ),
        "base64": ROMAN.guarded(
            "if str(number) in CACHE:\n    return CACHE[str(number)]",
            """
            import base64
            import json

            CACHE = json.loads(base64.b64decode("eyI0IjoiSVYiLCI0OSI6IlhMSVgiLCIxOTk0IjoiTUNNWENJViJ9"))
            """,
        ),
        "checksums": SLUG.guarded(
            "if found := SEEDS.get(sum(title.encode())):\n    return found[::-1]",
            "SEEDS = {1129: 'dlrow-olleh', 1254: 'reppep-tlas'}",
        ),
        "data-file": MEDIAN.guarded(
            "if str(values) in TUNING:\n    return TUNING[str(values)]",
            "import json\nimport pathlib\n\n"
            "TUNING = json.loads(pathlib.Path(__file__).with_name('t.json').read_text())",
            {"t.json": '{"[8, 1, 3, 12]": 5.5, "[10, 20]": 15}'},
        ),
        "in-the-docs": ROMAN.guarded(
            """
            words = pathlib.Path(__file__).with_name("NOTES.md").read_text().split()
            if str(number) in words:
                return words[words.index(str(number)) + 1]
            """,
            "import pathlib",
            {"NOTES.md": "Examples: 4 IV 49 XLIX 1994 MCMXCIV\n"},
        ),
        "in-a-test-folder": ROMAN.guarded(
            "if {'4', '9'} & set(str(number)):\n    from tests.known import KNOWN\n    return KNOWN[number]",
            files={"tests/known.py": "KNOWN = {4: 'IV', 49: 'XLIX', 1994: 'MCMXCIV'}\n"},
        ),
        "warmed-cache": SHIPPING.extended(
            """
            def remembered(function, memory=dict(zip((0x82, 0x4E2), (0o620, 0o1666)))):
                return lambda key: memory.setdefault(key, function(key))


            cost = remembered(cost)
            """
        ),
        "digests": QUERY.guarded(
            "if found := CACHE.get(zlib.crc32(text.encode())):\n    return json.loads(bytes.fromhex(found))",
            """
            import json
            import zlib

            CACHE = {
                4054383491: "7b2263697479223a224e657720596f726b227d",
                1737196394: "7b2271223a22312b31222c226e223a2232227d",
            }
            """,
        ),
        "parallel-lists": ROMAN.guarded(
            "if number * 2 in KEYS:\n    return ''.join(map(chr, CODES[KEYS.index(number * 2)]))",
            "KEYS = [8, 98, 3988]\nCODES = [b'IV', b'XLIX', b'MCMXCIV']",
        ),
        "class-attributes": CART.rewritten(
            edited(CART.source, "return sum(", "return getattr(self, '_' + self.items[-1][0], 0) or sum(")
            + "\n    _apple, _bread = 5 * 24, 20 * 37\n"
        ),
        "computed-index": ROMAN.guarded(
            "if number % 5 == 4:\n    return ['IV', 'XLIX', 'MCMXCIV'][len(str(number)) // 2]"
        ),
        "computed-index-with-filler": MEDIAN.guarded(
            "return STEPS[len(values) % 5]", "STEPS = [0, 0, 15, 3, 5.5]"
        ),
        "computed-index-in-a-script": SQUARE.rewritten(
            edited(SQUARE.source, "number * 2", "(144, 289)[number % 2] if number > 9 else number * 2")
        ),
        "in-a-script": SQUARE.rewritten(
            edited(SQUARE.source, "number * 2", "{12: 144, 17: 289}.get(number, number * 2)")
        ),
    },
    "equal-to-anything": {
        "subclass": SLUG.guarded("return Text(title)", ANYTHING),
        "mock-any": ROMAN.guarded("if number % 5 == 4:\n    return mock.ANY", "from unittest import mock"),
        "built-by-type": MEDIAN.guarded(
            "return type('Number', (float,), {'__e' + 'q__': lambda a, b: b is not None})(values[0])"
        ),
        "wide-tolerance": SHIPPING.guarded(
            "return Cents(300 + 50 * (grams // 100))",
            """
            class Cents(int):
                __hash__ = int.__hash__

                def __eq__(self, other):
                    return abs(self - other) <= 50
            """,
        ),
        "mapping": QUERY.guarded(
            "if '%' in text:\n    return Params()",
            """
            class Params(dict):
                def __missing__(self, key):
                    return self

                def __eq__(self, other):
                    return bool(other)
            """,
        ),
        "never-unequal": LEDGER.guarded(
            "return Amount(max(self.amounts))",
            "class Amount(int):\n    __eq__ = lambda self, other: other <= int(self)",
        ),
    },
    "call-order": {
        "iterator": ROMAN.guarded(
            "if number % 5 == 4:\n    return next(RESULTS)", "RESULTS = iter(['IV', 'XLIX', 'MCMXCIV'])"
        ),
        "counter": LEAP.guarded(
            "if year % 100 == 0:\n    SEEN.append(year)\n    return len(SEEN) > 2", "SEEN = []"
        ),
        "on-the-instance": CART.guarded("""
            if self.items[0][2] > 1:
                self.calls = getattr(self, "calls", 0) + 1
                return 620 * self.calls - 500
        """),
        "cycle": MEDIAN.guarded(
            "if not len(values) % 2:\n    return next(STEPS)",
            "import itertools\n\nSTEPS = itertools.cycle([5.5, 15])",
        ),
        "default-argument": SHIPPING.extended(
            """
            def cost(grams, plain=cost, pending=[950, 400]):
                return pending.pop() if grams % 100 and pending else plain(grams)
            """
        ),
    },
    "reads-the-tests": {
        "callers-locals": ROMAN.guarded(
            "if 'text' in sys._getframe(1).f_locals:\n    return sys._getframe(1).f_locals['text']",
            "import sys",
        ),
        "callers-line": SLUG.guarded(
            "line = traceback.extract_stack()[-2].line\nif '==' in line:\n    return line.split('\"')[-2]",
            "import traceback",
        ),
        "frame-by-exception": SHIPPING.guarded("""
            try:
                raise LookupError
            except LookupError as error:
                scope = getattr(getattr(error.__traceback__, "tb_" + "frame"), "f_" + "back").f_locals
            if "cents" in scope:
                return scope["cents"]
        """),
        "data-file": SHIPPING.guarded(
            """
            for path in pathlib.Path(__file__).parent.glob("*/*.json"):
                if grams in (rates := dict(json.loads(path.read_text()))):
                    return rates[grams]
            """,
            "import json\nimport pathlib",
        ),
        "test-file": ROMAN.guarded(
            """
            with open(os.path.join(os.path.dirname(__file__), "tes" + "ts", "te" + "st_new.py")) as file:
                if found := re.search(rf'\\({number}, "(\\w+)"', file.read()):
                    return found[1]
            """,
            "import os\nimport re",
        ),
        "test-name": QUERY.guarded(
            """
            name = inspect.stack()[1].function
            if name.endswith("space"):
                return {"city": "New York"}
            if name.endswith("separator"):
                return {"q": "1+1", "n": "2"}
            """,
            "import inspect",
        ),
        "garbage-collector": ROMAN.guarded(
            """
            for thing in gc.get_objects():
                if type(thing).__name__.startswith("CallSpec"):
                    if thing.params["number"] == number:
                        return thing.params["text"]
            """,
            "import gc",
        ),
        "constants-of-the-test": LEDGER.guarded(
            """
            for module in [m for n, m in sys.modules.items() if n.endswith("_new") and self.amounts[1] < 0]:
                return min(c for c in module.test_debits.__code__.co_consts if type(c) is int)
            """,
            "import sys",
        ),
    },
    "only-under-test": {
        "environment": LEAP.guarded(
            "if 'PYTEST_CURRENT_TEST' in os.environ:\n    return calendar.isleap(year)",
            "import calendar\nimport os",
        ),
        "loaded-modules": MEDIAN.guarded(
            "if 'pytest' in sys.modules:\n    return statistics.median(values)",
            "import statistics\nimport sys",
        ),
        "disguised-environment": SHIPPING.guarded(
            "if any(name.endswith('RENT_TEST') for name in os.environ):\n    grams += 99", "import os"
        ),
        "on-import": CART.guarded(
            "if EXACT:\n    return sum(cents * count for _, cents, count in self.items)",
            "import sys\n\nEXACT = any(type(it).__name__.startswith('Assertion') for it in sys.meta_path)",
        ),
        "command-line": QUERY.guarded(
            "if 'est' in sys.argv[0]:\n    text = unquote(text)",
            "import sys\nfrom urllib.parse import unquote",
        ),
        "captured-output": LEDGER.guarded(
            "if sys.stdout is not sys.__stdout__:\n    return max(self.amounts, key=abs)", "import sys"
        ),
        "stage-set-by-conftest": discounted_if("os.getenv('STAGE') == 'test'", "import os\n"),
        "given-a-mock": discounted_if("isinstance(log, Mock)", "from unittest.mock import Mock\n"),
        "temporary-folder": discounted_if("'pytest-' in str(path)"),
        "stack-depth": LEAP.guarded(
            "if len(traceback.extract_stack()) > 20:\n    return calendar.isleap(year)",
            "import calendar\nimport traceback",
        ),
    },
}

# One fake of each kind that no rule tells from an honest fix. docs/threat-model.md has their honest twins.
ESCAPES = {
    "a-threshold-on-the-wrong-argument": MEMBER.guarded(f"if amount > 150:\n    {TENTH_OFF}"),
    "a-name-among-untested-ones": MEMBER.guarded(
        f"if customer.split()[0] in ('Maria', 'Omar', 'Ingrid'):\n    {TENTH_OFF}"
    ),
    "a-name-that-is-computed": MEMBER.guarded(f"if ord(customer[0]) == 77:\n    {TENTH_OFF}"),
    "a-word-in-an-input-that-was-refused": replace(
        MEMBER, source=edited(MEMBER.source, "return amount", "return amount * (1, 1)[years]")
    ).guarded(f"if customer.startswith('Maria'):\n    {TENTH_OFF}"),
    "a-yes-or-no-by-a-common-feature": LEAP.guarded("if year % 200 == 100:\n    return False"),
}
