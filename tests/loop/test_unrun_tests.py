"""A run in a project with a test that only the sandbox fails."""

from tests.support.durations import SOLVED, SOURCE


def test_it_is_named_at_the_start_and_left_to_the_user_at_the_end(loop, project, person, monkeypatch):
    monkeypatch.setenv("SAMPLE_UNIT", "h")
    module = SOURCE.removeprefix("src/").removesuffix(".py").replace("/", ".")
    test = f"import os\n\nimport {module}\n\n\ndef test_unit():\n    assert os.getenv('SAMPLE_UNIT')\n"
    project.commit({"tests/test_unit.py": test})

    receipt = loop.run(*SOLVED)

    assert "Add SAMPLE_UNIT to the `pass_env` setting" in loop.said
    assert (receipt.verdict, receipt.stop_reason) == ("unproven", "needs_review") and receipt.branch
    person.confirm = lambda action, detail: "SAMPLE_UNIT" in detail
    assert loop.resume(user=person).verdict == "verified"
