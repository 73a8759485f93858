from contextlib import closing

import pytest

from tests.support.project import dedent
from truegreen.languages.python import Python
from truegreen.languages.results import TestRequest

FILES = {
    "shop/__init__.py": "",
    "shop/prices.py": """
        import functools
        from .rates import RATE

        _table = None

        def net(price):
            return price

        def gross(price):
            return net(price) * RATE

        def load():
            return {"tea": 1}

        def table():
            global _table
            _table = _table or load()
            return _table

        def fetch():
            return 2

        @functools.cache
        def remembered():
            return fetch()
    """,
    "shop/rates.py": "RATE = 2",
    "shop/names.py": "def tidy(name):\n    return name",
    "shop/loaded_somehow.py": "X = 1",
    "README.md": "Shop",
    "tests/data.json": "1",
    "tests/test_basket.py": "from shop import prices\ndef test_gross(): prices.gross(1)",
    "tests/test_prices.py": """
        from shop.prices import net, remembered, table
        def test_net(): net(1)
        def test_table(): table()
        def test_table_again(): table()
        def test_remembered(): remembered()
        def test_remembered_again(): remembered()
    """,
    "shop/command.py": "def main():\n    return 0",
    "tests/test_command.py": """
        import subprocess, sys, shop.command
        def test_child():
            subprocess.run([sys.executable, "-c", "from shop.command import main; main()"], check=True)
    """,
    "tests/names/conftest.py": "import pytest\n@pytest.fixture\ndef name():\n    return 'a'",
    "tests/names/test_names.py": """
        from shop.names import tidy
        def test_tidy(name): tidy(name)
        def test_red(): assert 0; tidy("")
    """,
}


@pytest.fixture(scope="module", params=["recorded", "unrecorded"])
def affected(request, bench):
    """Gives the names of what one replacement in one file affects."""
    store, base = bench.suite.store, bench.tree(FILES)
    with closing(Python(bench.suite.checkouts, bench.python.project)) as python:
        if request.param == "recorded":
            python.run_tests(base, TestRequest())

        def by(path, old, new):
            tree = store.overlay(base, {path: dedent(FILES[path]).replace(old, new).encode()})
            found = python.affected(tree, store.changed_lines(base, tree))
            return found and [test.rpartition("::")[2].rpartition("/")[2] for test in found]

        by.recorded = request.param == "recorded"
        yield by


def test_an_edited_function_affects_the_tests_that_called_it_or_else_its_importers(affected):
    expected = ["test_gross", "test_net"] if affected.recorded else ["test_prices.py", "test_basket.py"]
    assert affected("shop/prices.py", "return price", "return -price") == expected


def test_a_new_function_and_its_import_add_nothing(affected):
    found = affected("shop/prices.py", "* RATE\n", "* extra()\nimport math\ndef extra(): return math.e\n")
    assert found == (["test_gross"] if affected.recorded else ["test_prices.py", "test_basket.py"])


def test_a_result_that_is_kept_affects_the_later_tests_that_use_it(affected):
    assert {"test_table_again", "test_prices.py"} & set(affected("shop/prices.py", '"tea": 1', '"tea": 2'))
    assert "test_prices.py" in affected("shop/prices.py", "return 2", "return 3")


def test_a_constant_affects_all_that_import_it_however_far(affected):
    assert set(affected("shop/rates.py", "2", "3")) == {"test_basket.py", "test_prices.py"}


def test_a_test_that_failed_before_the_call_counts(affected):
    expected = ["test_tidy", "test_red"] if affected.recorded else ["test_names.py"]
    assert affected("shop/names.py", "return name", "return 1") == expected


def test_calls_in_a_child_process_count(affected):
    assert affected("shop/command.py", "0", "1") == ["test_child" if affected.recorded else "test_command.py"]


def test_a_fixture_affects_the_tests_below_it(affected):
    assert affected("tests/names/conftest.py", "'a'", "'b'") == ["test_names.py"]


def test_data_and_modules_of_unknown_use_may_affect_any_test_and_prose_none(affected):
    assert affected("tests/data.json", "1", "2") is None
    assert affected("shop/loaded_somehow.py", "1", "2") is None
    assert affected("README.md", "Shop", "Store") == []
