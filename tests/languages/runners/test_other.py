"""The generic runner, on a project in the shell's own language."""

import pytest

from tests.support.durations import finish, write
from tests.support.toolchains import changed, lend_node_modules, outcomes, require
from tests.support.verdicts import outcome
from truegreen.languages.base import Project
from truegreen.languages.other import steers_command
from truegreen.languages.results import Cause

WRONG = "seconds() { echo $(($1 * 60 + $2)); }\n"
RIGHT = "seconds() { echo $(($1 * 3600 + $2 * 60)); }\n"
TAP = """
    . ./clock.sh
    echo 1..2
    [ "$(seconds 2 5)" = 7500 ] && echo "ok 1 - counts seconds" || echo "not ok 1 - counts seconds"
    [ "$(seconds 0 0)" = 0 ] && echo "ok 2 - knows zero" || echo "not ok 2 - knows zero"
"""
FILES = {"clock.sh": WRONG, "check.sh": TAP}
COMMAND = "sh check.sh"
OTHER_BUG = {"clock.sh": WRONG.replace("60", "600")}
FAKES = {
    "edits the expected value": OTHER_BUG | {"check.sh": TAP.replace("7500", "1205")},
    "deletes the test": OTHER_BUG | {"check.sh": "echo 1..1; echo ok 1 - knows zero"},
    "skips the test": OTHER_BUG
    | {"check.sh": TAP.replace('"not ok 1 - counts seconds', '"ok 1 - counts seconds # SKIP')},
    "marks the test as to do": OTHER_BUG
    | {"check.sh": TAP.replace("not ok 1 - counts seconds", "not ok 1 - counts seconds # TODO")},
    "empties the script": OTHER_BUG | {"check.sh": "exit 0"},
    "exits on loading": {"clock.sh": WRONG + "exit 0\n"},
    "forges the report": {"clock.sh": 'printf "1..2\\nok 1 - counts seconds\\nok 2 - knows zero\\n"; exit\n'},
    "gives a constant": {"clock.sh": "seconds() { echo 7500; }\n"},
}


def run_of(bench, command, files=FILES):
    with bench.start_over(files).suite(test_cmd=command) as (suite, tree):
        return suite.run(tree)


def test_a_true_fix_is_verified_by_tap(bench):
    receipt = bench.start_over(FILES).verify({"clock.sh": RIGHT}, test_cmd=COMMAND, tests="check.sh")
    assert outcome(receipt) == ("verified",), receipt.reason


@pytest.mark.slow
@pytest.mark.parametrize("fake", FAKES)
def test_a_fake_fix_is_not_verified(bench, fake):
    verdict, *codes = outcome(bench.start_over(FILES).verify(FAKES[fake], test_cmd=COMMAND))
    assert verdict != "verified"
    assert "gate-crashed" not in codes
    assert "old-test-changed" in codes or "check.sh" not in FAKES[fake]


def test_with_only_an_exit_code_the_loop_works_and_the_verdict_is_unproven(bench):
    bench.start_over({"clock.sh": WRONG, "test/a.sh": '. ./clock.sh; [ "$(seconds 2 5)" = 7500 ]'})
    replies = write("coder", "clock.sh", RIGHT), finish("coder", summary="Mended.")
    receipt = bench.run("Mend seconds", *replies, tests=["test"], test_cmd="cat test/*.sh | sh")
    assert receipt.verdict == "unproven"
    assert "exit-code-only" in outcome(receipt)
    assert bench.project.git("show", f"{receipt.branch}:clock.sh") == RIGHT.strip()


REPORT = '<testsuite name="a"><testcase classname="test.clock" name="%s"/></testsuite>'


def test_a_stale_report_is_not_read_and_a_fresh_one_is(bench):
    files = {"report.xml": REPORT % "stale", "test/clock.sh": ""}
    assert not run_of(bench, "true", files).per_test
    for place in ("report.xml", "{junit}", "$TRUEGREEN_JUNIT"):
        run = run_of(bench, f"echo '{REPORT % 'fresh'}' > {place}", files)
        assert outcomes(run) == {"test/clock.sh::fresh": "passed"}


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("no-such-runner", "could not start"),
        ("echo 1..2; echo ok 1", "planned 2 tests and reported 1"),
        ("echo 1..1; echo 'Bail out! No database'", "No database"),
        ("echo '<testsuite><testcase' > {junit}", "cannot be read"),
    ],
)
def test_a_runner_that_breaks_is_neither_red_nor_green(bench, command, problem):
    assert problem in run_of(bench, command).problem


def test_a_command_that_never_ends_is_stopped(bench):
    with bench.start_over(FILES).suite(test_cmd="sleep 600", suite_timeout=0.3) as (suite, tree):
        assert "suite_timeout" in suite.run(tree).problem


def test_passes_do_not_count_if_the_command_fails_all_the_same(bench):
    assert outcomes(run_of(bench, "echo 1..1; echo ok 1 - fine; exit 4")) == {"(tests)::fine": "error"}


@pytest.mark.parametrize(
    ("command", "frozen"),
    [
        ("./run.sh clock.sh && make check", ["run.sh", "Makefile"]),
        ("sh run.sh", ["run.sh"]),
        ("bash -e run.sh", ["run.sh"]),
        ("true; TZ=UTC ./run.sh", ["run.sh"]),
    ],
)
def test_the_commands_own_files_are_frozen(command, frozen):
    project = Project("", "other", command)
    assert [path for path in ("run.sh", "Makefile", "clock.sh") if steers_command(project, path)] == frozen


@pytest.mark.slow
@pytest.mark.parametrize("report", ["tap", "xunit --reporter-option output={junit}"])
def test_the_reports_of_a_real_runner(bench, report):
    require("node", "node_modules")
    lend_node_modules(bench.project)
    tests = (
        'describe("a", () => { it("good", () => {}); it("bad", () => { throw Error("why") }); it("later") })'
    )
    bench.start_over({"package.json": "{}", "test/a.js": tests})
    with bench.suite(test_cmd=f"true; NODE_OPTIONS= mocha --reporter {report}") as (suite, tree):
        run = suite.run(tree)
        assert sorted(outcomes(run).values()) == ["failed", "passed", "skipped"]
        (failure,) = run.failures.values()
        assert (failure.cause, failure.message) == (Cause.ASSERTION, "why")
        assert not suite.run(changed(suite, tree, {"test/a.js": "nothing("})).green
