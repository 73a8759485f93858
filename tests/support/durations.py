"""One small task, with scripted replies for each role, for tests that need a whole run."""

from tests.support.project import call, dedent

TASK = "parse() should accept 1h30m"
SOURCE = "durations.py"
NEW_TESTS = "tests/test_compound.py"
TARGET = f"{NEW_TESTS}::test_hours_and_minutes"

FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    SOURCE: """
        UNITS = {"h": 3600, "m": 60, "s": 1}


        def parse(text):
            return int(text[:-1]) * UNITS[text[-1]]
    """,
    "tests/test_single.py": """
        from durations import parse


        def test_minutes():
            assert parse("5m") == 300
    """,
}

TESTS = """
    from durations import parse


    def test_hours_and_minutes():
        assert parse("1h30m") == 5400


    def test_minutes_and_seconds():
        assert parse("2m5s") == 125
"""


def solution(expression):
    """The source, with `parse` giving this expression of `parts`, a list of amounts in seconds."""
    return dedent(f"""
        import re

        UNITS = {{"h": 3600, "m": 60, "s": 1}}


        def parse(text):
            parts = [int(count) * UNITS[unit] for count, unit in re.findall(r"(\\d+)([hms])", text)]
            return {expression}
    """)


RIGHT = solution("sum(parts)")
WRONG = solution("parts[0]")


def write(role, path, content):
    return call(role, "write_file", path=path, content=dedent(content))


def finish(role, **arguments):
    return call(role, "finish", **arguments)


def writes_tests(content=TESTS, path=NEW_TESTS, fails_with="ValueError"):
    """The tester's turn."""
    predictions = [{"test": path, "fails_with": fails_with}]
    return [write("tester", path, content), finish("tester", predictions=predictions)]


def writes_code(content=RIGHT, role="coder"):
    return [write(role, SOURCE, content), finish(role, summary="Added up the parts.")]


# A whole run at quick rigor.
SOLVED = [*writes_tests(), *writes_code()]
