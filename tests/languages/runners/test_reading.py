"""Reading reports, commands and source, with no toolchain."""

from contextlib import contextmanager
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.project import Project as Folder
from tests.support.project import dedent
from truegreen.analysis.fitting.patterns import tampering
from truegreen.api.scratch import scratch_store
from truegreen.languages.base import Project, Toolchain
from truegreen.languages.external.session import open_session
from truegreen.languages.external.tally import Tally
from truegreen.languages.go.building import Program
from truegreen.languages.go.command import GoTest
from truegreen.languages.go.grammar import GoGrammar
from truegreen.languages.go.running import PackageRun
from truegreen.languages.javascript.grammar import JavaScriptGrammar
from truegreen.languages.javascript.runners import Choice, command_line
from truegreen.languages.javascript.running import RunnerRun
from truegreen.languages.javascript.scripts import Invocation, read_script
from truegreen.languages.other.junit import read_junit
from truegreen.languages.other.naming import Naming
from truegreen.languages.other.tap import Tap
from truegreen.languages.results import Outcome, TestRequest
from truegreen.languages.rust.grammar import RustGrammar
from truegreen.languages.rust.modules import ModuleFile
from truegreen.languages.rust.running import ProgramRun
from truegreen.languages.rust.splicing import splice_tests
from truegreen.languages.rust.targets import Target
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.languages.syntax.structure import only_adds_stubs
from truegreen.sandbox import open_sandbox
from truegreen.settings import Settings
from truegreen.workspace import Repository

OUTCOMES = st.lists(st.sampled_from([Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED]), max_size=6)
LINE = st.text(st.characters(exclude_characters="\n\r", exclude_categories=["Cs"]), max_size=30)
# What a test might print: any text, and pieces of every runner's own words.
PIECES = [
    "--- PASS: ",
    "=== RUN ",
    "\x16",
    "panic: ",
    '{ "type": ',
    '"test"',
    '"suite", "event": 1',
    "}",
    "null",
]
NOISE = st.lists(
    st.lists(st.sampled_from([*PIECES, "@truegreen ", "{", "[]"]) | LINE, max_size=4).map("".join)
)


def tap_of(text):
    tap, tally = Tap(), Tally()
    for line in text.split("\n"):
        tap.read(line)
    tap.report(Naming("", []), tally)
    return tally


@settings(max_examples=40)
@given(OUTCOMES, LINE)
def test_tap_gives_back_each_outcome_whatever_the_title(outcomes, title):
    title = title.replace("\\", "\\\\").replace("#", "\\#")
    points = [
        f"{'not ' * outcome.red}ok {number} - {title}{' # SKIP' * (outcome is Outcome.SKIPPED)}"
        for number, outcome in enumerate(outcomes, 1)
    ]
    plan = f"1..{len(outcomes)}"
    tally = tap_of("\n".join([plan, *points]))
    assert ([result.outcome for result in tally.results.values()], tally.problem) == (outcomes, None)
    assert not points or tap_of("\n".join([plan, *points[:-1]])).problem


def test_tap_subtests_are_nested_and_a_diagnostic_is_no_result():
    inner = "    not ok 1 - inner\n      ---\n      ok 7 - quoted\n        ok 8\n      ...\n    1..1\n"
    text = inner + "not ok 1 - outer\n1..1"
    assert list(tap_of(text).results) == ["(tests)::outer::inner", "(tests)::outer"]


@settings(max_examples=40)
@given(
    OUTCOMES, st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"]), max_size=20), st.integers(1, 30)
)
def test_junit_gives_back_each_outcome_and_refuses_a_cut_report(outcomes, name, cut):
    marks = {Outcome.PASSED: "", Outcome.FAILED: "<failure/>", Outcome.SKIPPED: "<skipped/>"}
    cases = [
        f'<testcase classname="a.B" name={quoteattr(name)} time="nan">{marks[o]}</testcase>' for o in outcomes
    ]
    report, tally = f"<testsuites><testsuite>{''.join(cases)}</testsuite></testsuites>".encode(), Tally()
    read_junit(report, Naming("", ["src/test/a/B.java"]), tally, str)
    assert [result.outcome for result in tally.results.values()] == outcomes
    assert all(test.startswith("src/test/a/B.java::") for test in tally.results)
    with pytest.raises(ValueError, match="line 1"):
        read_junit(report[:-cut], Naming("", []), Tally(), str)


@pytest.fixture(scope="module")
def new_session(tmp_path_factory):
    root, home = tmp_path_factory.mktemp("empty"), tmp_path_factory.mktemp("home")
    Folder(root).commit()

    @contextmanager
    def opened():
        with open_session(
            checkouts, Project("", "any"), Toolchain({}, ""), store.empty, TestRequest()
        ) as session:
            yield session

    with scratch_store(home, Repository.discover(root)) as store:
        checkouts = SandboxedCheckouts(store, open_sandbox("none"), Settings(home=home), home / "lab")
        yield opened


def go_job(session):
    words = {Outcome.PASSED: "PASS", Outcome.FAILED: "FAIL", Outcome.SKIPPED: "SKIP"}
    job = PackageRun(session, "", ["a_test.go"], Program("", []), session.out, marked=True)
    return job, lambda name, outcome: f"\x16--- {words[outcome]}: {name} (0.00s)"


def rust_job(session):
    words = {Outcome.PASSED: "ok", Outcome.FAILED: "failed", Outcome.SKIPPED: "ignored"}
    target = Target("a", "lib", "Cargo.toml", [ModuleFile((), "src/lib.rs", False)], True, True, False, {})
    job = ProgramRun(session, target, [], [])
    return job, lambda name, outcome: f'{{ "type": "test", "name": "{name}", "event": "{words[outcome]}" }}'


def javascript_job(session):
    job = RunnerRun(session, Invocation("node", [], []), bool)
    event = '@truegreen {"event": "result", "file": "a.js", "names": ["%s"], "outcome": "%s"}'
    return job, lambda name, outcome: event % (name, outcome.value)


@pytest.mark.parametrize("make", [go_job, rust_job, javascript_job])
@settings(max_examples=25)
@given(OUTCOMES, NOISE)
def test_nothing_that_a_test_prints_hides_or_undoes_a_result(new_session, make, outcomes, noise):
    with new_session() as session:
        job, report = make(session)
        for number, outcome in enumerate(outcomes):
            name = f"Test{number}"
            for line in [*noise, report(name, outcome), *noise, report(name, Outcome.PASSED)]:
                job.read(line)
        assert [result.outcome for result in session.tally.results.values()] == outcomes


@pytest.mark.parametrize(
    ("script", "builds", "runners"),
    [
        ("vitest", [], ["vitest"]),
        ("npm run lint && npm run unit -- --ci", [], ["jest -i --ci"]),
        ("tsc && c8 --100 node --test dist/", ["tsc"], ["node dist/"]),
        ("cross-env TZ=UTC node --experimental-vm-modules node_modules/jest/bin/jest.js", [], None),
        ("yarn unit && nyc --reporter lcov mocha 'a && b.js'", [], ["jest -i", "mocha 'a && b.js'"]),
    ],
)
def test_a_test_script_is_taken_apart(script, builds, runners):
    read = read_script({"scripts": {"test": script, "lint": "eslint .", "unit": "jest -i"}}, None)
    assert (read.understood, read.builds) == (True, builds)
    if runners:
        assert list(map(str, read.invocations)) == runners
    else:
        assert [(each.runner, each.env) for each in read.invocations] == [("jest", {"TZ": "UTC"})]


@pytest.mark.parametrize(
    "script", ["tape test/*.js", "jest && ./more-tests.sh", "jest || true", "npm test", "'"]
)
def test_a_script_that_may_hold_other_tests_goes_to_the_generic_runner(script):
    assert not read_script({"scripts": {"test": script}}, None).understood


@pytest.mark.parametrize(
    ("script", "same_as"),
    [
        ("vitest run --bail 1 --coverage.include src --changed main", "vitest"),
        ("vitest --coverage --reporter dot --watch false -w unit", "vitest unit"),
        ("jest --coverageDirectory reports --reporters default jest-junit -w 2", "jest -w 2"),
        ("jest --coverageReporters=text lcov --bail --ci src", "jest src"),
        ("node --test --test-coverage-lines 80 --test-reporter spec test/", "node --test test/"),
        ("mocha --bail -w test", "mocha test"),
    ],
)
def test_an_option_is_dropped_with_its_values(script, same_as):
    ours, plain = (read_script({}, text).invocations[0] for text in (script, same_as))
    assert command_line(ours, Choice(), []) == command_line(plain, Choice(), [])


@pytest.mark.parametrize("option", ["-u", "--ui"])
def test_mocha_keeps_its_interface(option):
    [invocation] = read_script({}, f"mocha {option} tdd").invocations
    assert command_line(invocation, Choice(), [])[:3] == ["mocha", option, "tdd"]


def test_a_go_command_keeps_its_flags_or_goes_to_the_generic_runner():
    command = GoTest.parse("CGO_ENABLED=0 go test -v -count 1 -race -tags a,b ./pkg/...")
    assert command == GoTest({"CGO_ENABLED": "0"}, ["-race", "-tags=a,b"], ["./pkg/..."])
    assert not any(map(GoTest.parse, ["go test -bench .", "go test ./... | tee log", "gotestsum"]))


OLD = dedent("""
    /// ```
    /// old();
    /// ```
    fn a() { 1 }

    mod inner {
        #[test]
        fn gone() {}
    }

    #[cfg(test)]
    mod tests { fn old() {} }
""")
NEW = dedent("""
    /// ```
    /// new();
    /// ```
    fn a() { 2 }

    mod inner {}

    #[cfg(all(test, unix))]
    fn added() {}

    #[cfg(test)]
    mod tests { fn new() {} }
""")


def test_rusts_inline_tests_and_doctests_move_between_versions_without_their_source():
    def spliced(source, harness):
        return "".join(splice_tests(RustGrammar(), source.encode(), harness.encode()).decode().split())

    assert spliced(NEW, OLD) == "".join(OLD.replace("{ 1 }", "{ 2 }").split())
    assert sorted(spliced(OLD, NEW)) == sorted("".join(NEW.replace("{ 2 }", "{ 1 }").split()))
    reformatted = OLD.replace("{ fn old() {} }", "{\n    // Why.\n    fn old() {}\n}").encode()
    assert splice_tests(RustGrammar(), reformatted, OLD.encode()) is reformatted


GRAMMARS = {"go": GoGrammar(), "rs": RustGrammar(), "ts": JavaScriptGrammar()}


@pytest.mark.parametrize(
    ("path", "stub", "work"),
    [
        ("a.go", 'package a\nfunc F(n int) int { panic("not implemented") }', "package a\nvar _ = g()"),
        ("a.rs", "pub struct S;\nimpl S { pub fn f(n: u8) -> u8 { todo!() } }", "fn f() -> u8 { 7 }"),
        ("a.ts", "export function f(n: number) { throw new Error('not implemented'); }", "start();"),
    ],
)
def test_a_stub_is_told_from_code(path, stub, work):
    grammar = GRAMMARS[path[2:]]
    assert only_adds_stubs(grammar, path, None, stub.encode())
    assert not only_adds_stubs(grammar, path, None, work.encode())


@pytest.mark.parametrize(
    ("path", "code", "in_tests", "found"),
    [
        ("a.ts", "it.only('a', f)", True, "test-focused"),
        ("a.ts", "xit('a', f)", True, "test-skipped"),
        ("a.ts", "if (process.env.VITEST) f()", False, "test-detection"),
        ("a.ts", "assert.equal = () => {}", False, "assertion-replaced"),
        ("a.ts", "// process.exit(0)\nprocess.exit(1)", False, None),
        ("a.go", 'func TestA(t *testing.T) {\n\tt.Skip("later")\n}', True, "test-skipped"),
        ("a.go", 'func TestA(t *testing.T) {\n\tif testing.Short() { t.Skip("slow") }\n}', True, None),
        ("a.go", "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", True, "early-exit"),
        ("a.rs", "#[test]\n#[ignore]\nfn a() {}", False, "test-skipped"),
        ("a.rs", "#[cfg(not(test))]\nfn a() {}", False, "test-detection"),
        ("a.rs", "#[cfg(test)]\nmod tests {}", False, None),
    ],
)
def test_tampering_counts_only_where_a_change_adds_it(path, code, in_tests, found):
    def codes(before):
        return [each.code for each in tampering(GRAMMARS[path[2:]], path, before, code.encode(), in_tests)]

    assert codes(b"") == ([found] if found else [])
    assert codes(code.encode()) == []
