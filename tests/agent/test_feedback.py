from tests.support.durations import FILES, SOURCE, WRONG
from truegreen.agent.feedback import describe_run, syntax_errors

MANY = """
    import pytest

    from durations import parse


    @pytest.mark.parametrize("days", range(2000))
    def test_days(days):
        print("about to parse")
        assert parse(f"{days}d") == days * 86400
"""


def test_many_failures_with_one_cause_are_one_message_with_the_line_and_its_values(project, open_suite):
    project.commit(FILES | {SOURCE: WRONG, "tests/test_days.py": MANY})
    suite, tree = open_suite()

    feedback = describe_run(suite.run(tree))

    assert "2000 tests FAILED" in feedback and feedback.count("IndexError") == 1 and len(feedback) < 2000
    for part in (f"{SOURCE}:8 in parse", "def parse(text):", "local text = '0d'", "about to parse"):
        assert part in feedback


def test_a_syntax_error_comes_from_the_edit(project, open_suite):
    project.commit(FILES)
    suite, tree = open_suite()

    errors = syntax_errors(suite, tree, suite.store.overlay(tree, {SOURCE: b"x = 1\ndef parse(:\n"}))

    assert [(path, error.line) for path, error in errors.items()] == [(SOURCE, 2)]
