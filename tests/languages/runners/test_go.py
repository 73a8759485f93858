import pytest

from tests.languages.conformance.samples import go
from tests.support.toolchains import changed, outcomes, require
from tests.support.verdicts import outcome
from truegreen.languages.results import Cause, TestRequest

pytestmark = pytest.mark.slow

MODULE = {"go.mod": "module example.com/clock\n\ngo 1.19\n"}


@pytest.fixture(autouse=True)
def toolchain():
    require("go")


def test_subtests_examples_and_a_panic_among_them(bench):
    tests = """
        package clock

        import ("fmt"; "testing")

        func TestTable(t *testing.T) {
            for _, name := range []string{"first case", "bad"} {
                name := name
                t.Run(name, func(t *testing.T) {
                    t.Parallel()
                    fmt.Print("no line break")
                    if name == "bad" { t.Errorf("it is %s", name) }
                })
            }
        }

        func TestPanics(t *testing.T) { t.Run("inner", func(t *testing.T) { var m map[int]int; m[0] = 1 }) }

        func Example() {
            fmt.Println("a")
            // Output: b
        }
    """
    with bench.start_over(MODULE | {"a_test.go": tests}).suite() as (suite, tree):
        run = suite.run(tree)
    assert outcomes(run) == {
        "a_test.go::TestTable": "failed",
        "a_test.go::TestTable::first_case": "passed",
        "a_test.go::TestTable::bad": "failed",
        "a_test.go::TestPanics": "failed",
        "a_test.go::TestPanics::inner": "failed",
        "a_test.go::Example": "failed",
    }
    bad, panic = run.failures["a_test.go::TestTable::bad"], run.failures["a_test.go::TestPanics::inner"]
    assert (bad.message, bad.line) == ("it is bad", 11)
    assert (panic.cause, panic.line, panic.message) == (Cause.EXCEPTION, 16, "assignment to entry in nil map")


def test_packages_fail_to_build_apart_and_know_who_imports_them(bench):
    test = 'package {0}\n\nimport ("testing"; {1})\n\nfunc TestIt(t *testing.T) {{}}\n'
    files = MODULE | {
        "low/low.go": "package low\n",
        "low/low_test.go": test.format("low", ""),
        "high/high.go": 'package high\n\nimport _ "example.com/clock/low"\n',
        "high/high_test.go": test.format("high", ""),
        "far/far_test.go": test.format("far", ""),
    }
    with bench.start_over(files).suite() as (suite, tree):
        affected = suite.languages[0].affected(tree, {"low/low.go": [1]})
        assert affected == ["low/low_test.go", "high/high_test.go"]
        assert suite.languages[0].affected(tree, {"far/testdata/rows.txt": [1]}) is None
        run = suite.run(changed(suite, tree, {"high/more.go": "package high\nvar x int = nil\n"}))
        assert set(run.green) == {"low/low_test.go::TestIt", "far/far_test.go::TestIt"}
        assert {path: (f.cause, f.path, f.line) for path, f in run.load_errors.items()} == {
            "high/high_test.go": (Cause.BUILD, "high/more.go", 2)
        }
        for module, cause in (("clock/new", Cause.MISSING_SYMBOL), ("absent", Cause.ENVIRONMENT)):
            importing = {"far/far_test.go": test.format("far", f'_ "example.com/{module}"')}
            run = suite.run(changed(suite, tree, importing), TestRequest(select=("far",)))
            assert run.load_errors["far/far_test.go"].cause is cause


def test_a_change_that_breaks_a_package_without_tests_is_rejected(bench):
    bench.start_over(go.SAMPLE.files | {"cmd/main.go": "package main\n\nfunc main() {}\n"})
    broken = {"cmd/main.go": "package main\n\nfunc main() { nothing() }\n"}
    assert outcome(bench.verify(go.SAMPLE.with_body(go.RIGHT) | broken)) == ("rejected", "target-fails")


def test_a_failing_test_main_spoils_the_passes_and_flags_are_kept(bench):
    main = """
        //go:build leaky

        package clock

        import ("os"; "testing")

        func TestMain(m *testing.M) { m.Run(); os.Exit(3) }
    """
    bench.start_over(go.SAMPLE.files | go.SAMPLE.with_body(go.RIGHT) | {"main_test.go": main})
    with bench.suite() as (suite, tree):
        assert set(outcomes(suite.run(tree)).values()) == {"passed"}
    with bench.suite(test_cmd="go test -v -tags leaky ./...") as (suite, tree):
        assert set(outcomes(suite.run(tree)).values()) == {"error"}
