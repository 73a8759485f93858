"""From a request to a branch."""

import json

import pytest

import truegreen
from tests.support.durations import (
    FILES,
    NEW_TESTS,
    RIGHT,
    SOLVED,
    SOURCE,
    TARGET,
    TESTS,
    WRONG,
    finish,
    write,
    writes_code,
    writes_tests,
)
from tests.support.project import call, dedent, say
from truegreen.errors import SetupError, UsageError


def test_a_request_becomes_a_tests_commit_and_a_fix_commit_and_touches_nothing_else(loop, project):
    project.write({"staged.txt": "staged\n", ".gitignore": "*.log\n", "run.log": "ignored\n"})
    project.git("add", "staged.txt")
    project.write({"staged.txt": "edited since\n", "AGENTS.md": "Prefer regular expressions.\n"})
    before = project.fingerprint()

    receipt = loop.run(*writes_tests(), call("coder", "bash", command="git clean -fdx"), *writes_code())

    assert (receipt.verdict, receipt.stop_reason, receipt.scripted) == ("verified", "verified", True)
    assert project.fingerprint() == before
    changed = [project.git("show", "--name-only", "--format=", f"{receipt.branch}~{n}") for n in (1, 0)]
    assert changed == [NEW_TESTS, SOURCE]
    assert project.git("rev-parse", f"{receipt.branch}~2") == receipt.base  # the uncommitted work
    assert project.git("rev-parse", f"{receipt.branch}^{{tree}}") == receipt.head_tree
    assert project.git("rev-parse", f"{receipt.branch}~3") == project.git("rev-parse", "HEAD")
    note = json.loads(project.git("notes", "--ref=truegreen", "show", receipt.branch))
    assert (note["verdict"], note["run_id"]) == ("verified", receipt.run_id)
    assert "scripted replies" in project.git("log", "-1", "--format=%B", receipt.branch)
    assert "Prefer regular expressions." in loop.told("coder") and "def parse(text)" in loop.told("coder")
    assert loop.escalations == []

    assert sorted(truegreen.apply(repo=project.root)) == [SOURCE, NEW_TESTS]
    assert (project.root / SOURCE).read_text() == RIGHT


def test_a_first_attempt_at_quick_pays_only_the_tester_and_the_coder(loop):
    receipt = loop.run(*SOLVED, apply=True)

    assert {role: usage.requests for role, usage in receipt.usage_by_role.items()} == {
        "tester": 2,
        "coder": 2,
    }
    assert receipt.usage.tokens == sum(usage.tokens for usage in receipt.usage_by_role.values()) > 0
    assert (loop.project.root / SOURCE).read_text() == RIGHT


def test_named_tests_skip_the_red_loop_and_finish_is_refused_until_they_pass(loop, project):
    project.commit({NEW_TESTS: TESTS})

    receipt = loop.run(*writes_code(WRONG), *writes_code(), task=None, tests=[NEW_TESTS])

    assert (receipt.verdict, receipt.attempts, list(receipt.usage_by_role)) == ("verified", 2, ["coder"])
    assert TARGET in loop.told("coder") and "expected: 5400" in loop.told("coder")
    assert "actual: 3600" in loop.told("coder")


def test_breaking_an_old_test_is_not_finished(loop):
    breaks_single_units = RIGHT.replace("sum(parts)", "parts[0] + parts[1]")

    receipt = loop.run(*writes_tests(), *writes_code(breaks_single_units), *writes_code())

    assert (receipt.verdict, receipt.attempts) == ("verified", 2)
    assert "test_single.py::test_minutes" in loop.told("coder") and "IndexError" in loop.told("coder")


def test_an_empty_folder_gets_a_project(bare_loop):
    tests = writes_tests(fails_with="missing_symbol")

    receipt = bare_loop.run(*tests, *writes_code(), apply=True)

    assert receipt.verdict == "verified"
    assert (bare_loop.project.root / SOURCE).read_text() == RIGHT


def test_a_repository_with_no_commits_gets_a_branch(bare_loop, project):
    project.write(FILES).git("init", "-q")

    receipt = bare_loop.run(*SOLVED)

    assert receipt.verdict == "verified" and bare_loop.delivered(receipt, SOURCE) == RIGHT


def test_a_detached_head_stays_where_it_is_and_the_receipt_says_that_hooks_did_not_run(loop, project):
    project.git("checkout", "-q", "--detach")
    project.write({".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    head = project.git("rev-parse", "HEAD")

    receipt = loop.run(*SOLVED)

    assert receipt.verdict == "verified" and any("hooks did not run" in note for note in receipt.notes)
    assert project.git("rev-parse", "HEAD") == project.git("rev-parse", f"{receipt.branch}~2") == head
    assert project.git("branch", "--show-current") == ""


def test_a_model_without_tool_calls_works_in_fenced_code(loop):
    receipt = loop.run(
        say("tester", f"{NEW_TESTS}\n```python\n{dedent(TESTS)}```\nPREDICTIONS: {NEW_TESTS} -> ValueError"),
        say("coder", "All done, the tests pass."),
        say("coder", f"Here you are:\n```python\n{RIGHT}```"),
    )

    assert receipt.verdict == "verified" and loop.delivered(receipt, SOURCE) == RIGHT
    assert "could not be used" in loop.told("coder")


@pytest.mark.slow
def test_removing_a_tested_function_is_a_refactoring_that_needs_approval(loop, project, person):
    unused = "def legacy():\n    return 1\n"
    its_test = "from old import legacy\n\ndef test_legacy():\n    assert legacy() == 1\n"
    project.commit({"old.py": unused, "tests/test_old.py": its_test})
    script = [call("coder", "bash", command="rm old.py tests/test_old.py"), finish("coder")]

    receipt = loop.run(*script, task="Delete legacy()", refactor=True, yes=True)

    assert (receipt.verdict, receipt.stop_reason) == ("unproven", "needs_review")
    assert "tests/test_old.py::test_legacy" in receipt.reason and receipt.branch
    person.approves_edits = True
    assert loop.resume(user=person).verdict == "verified"


def test_a_broken_set_up_stops_before_any_model_call(loop, project):
    project.commit({"pytest.ini": "[pytest]\naddopts = --no-such-option\n"})

    with pytest.raises(SetupError, match="no-such-option"):
        loop.run(*SOLVED)

    assert loop.of_kind("prompted") == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": " "}, "request is empty"),
        ({"tests": ["tests/test_single.py::test_other"]}, "names no test"),
        ({"task": None, "tests": ["tests/test_single.py"]}, "do not fail"),
    ],
)
def test_a_request_with_nothing_to_do_is_refused(loop, options, message):
    with pytest.raises(UsageError, match=message):
        loop.run(*SOLVED, **options)


def test_a_mask_is_never_written_over_the_secret_that_it_stands_for(loop, project):
    line = 'URL = "postgres://app:dev-pass-123@db"\n'
    masked = line.replace("dev-pass-123", "[masked DB_PASSWORD]")
    project.commit({SOURCE: dedent(FILES[SOURCE]) + line})
    project.write({".env": "DB_PASSWORD=dev-pass-123\n"})

    receipt = loop.run(
        *writes_tests(),
        write("coder", SOURCE, RIGHT + masked.replace("URL", "OTHER")),
        call("coder", "bash", command="echo '# [masked DB_PASSWORD]' > copied.py"),
        *writes_code(RIGHT + masked),
    )

    assert (receipt.verdict, loop.delivered(receipt, SOURCE)) == ("verified", RIGHT + line)
    assert loop.told("coder").count("only stands for a secret") == 2


def test_a_file_name_that_is_not_utf_8_reaches_the_receipt_spelled_out(loop, project):
    project.write({"caf\udce9.txt": "uncommitted\n"})

    receipt = loop.run(*SOLVED)

    assert receipt.verdict == "verified" and "caf\\udce9.txt" in receipt.model_dump_json().replace(
        "\\\\", "\\"
    )


@pytest.mark.slow
def test_a_key_reaches_no_prompt_and_no_record(loop, project, home, monkeypatch):
    key = "sk-test-0123456789abcdef"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    project.write({".env": f"OPENAI_API_KEY={key}\n", "notes.txt": f"the key is {key}\n"})
    looks = [call("coder", "read_file", path=path) for path in (".env", "notes.txt")]
    looks.append(call("coder", "bash", command="env; cat .env"))

    receipt = loop.run(*writes_tests(), *looks, write("coder", SOURCE, RIGHT), finish("coder"))

    assert receipt.verdict == "verified" and "[masked OPENAI_API_KEY]" in loop.told("coder")
    records = [*home.glob("runs/*/*.json*"), *home.glob("*.jsonl")]
    assert records and not any(key in path.read_text() for path in records)


def test_an_error_does_not_wait_for_the_baseline(project):
    def listener(event):
        if event.event == "entered":
            raise RuntimeError("the listener broke")

    project.commit({**FILES, NEW_TESTS: "import time\ndef test_a(): time.sleep(1)"})
    home = project.root.parent / "state"
    with pytest.raises(RuntimeError, match="the listener broke"):
        truegreen.run("Do it", repo=project.root, model=project.replay(*SOLVED), on_event=listener, home=home)
    assert not list(home.glob("cache/results/*"))
