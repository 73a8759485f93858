"""What every language's runs must show, through its real toolchain."""

from tests.languages.conformance.samples import every_language
from tests.support.toolchains import changed, outcomes
from truegreen.analysis.choosing import find_suspicions, make_mutants
from truegreen.languages.base import MutantFate
from truegreen.languages.results import Cause, Outcome, TestRequest, file_of

pytestmark = every_language


def line_of(text, content):
    return next(number for number, line in enumerate(content.split("\n"), 1) if text in line)


def test_each_test_has_its_outcome_and_a_failure_has_its_place(bench, sample):
    with bench.suite() as (suite, tree):
        run = suite.run(changed(suite, tree, {sample.new_path: sample.skipped}))
        found = outcomes(run)
        assert (found.pop(sample.target), found.pop(sample.bystander)) == ("failed", "passed")
        assert [(file_of(test), outcome) for test, outcome in found.items()] == [(sample.new_path, "skipped")]
        failure = run.results[sample.target].failure
        assert (failure.cause, failure.path) == (Cause.ASSERTION, file_of(sample.target))
        assert "125" in failure.message + failure.output
        assert "7500" in failure.excerpt
        assert outcomes(suite.run(tree, TestRequest(select=(sample.bystander,)))) == {
            sample.bystander: "passed"
        }


def test_an_exception_is_placed_in_the_source(bench, sample):
    files = sample.with_body(sample.throwing)
    with bench.suite() as (suite, tree):
        run = suite.run(changed(suite, tree, files))
    failure = run.results[sample.target].failure
    assert (failure.cause, failure.path) == (Cause.EXCEPTION, sample.source_path)
    assert failure.line == line_of("no time", files[sample.source_path])
    assert "no time" in failure.message
    assert run.passed(sample.bystander)


def test_an_endless_loop_is_named_and_the_other_tests_still_run(bench, sample):
    with bench.suite(test_timeout=3) as (suite, tree):
        run = suite.run(changed(suite, tree, sample.with_body(sample.looping)))
    assert outcomes(run) == {sample.target: "timeout", sample.bystander: "passed"}
    assert run.results[sample.target].failure.line


def test_a_test_that_ends_the_process_is_named_and_the_other_tests_still_run(bench, sample):
    with bench.suite() as (suite, tree):
        run = suite.run(changed(suite, tree, sample.with_body(sample.exiting)))
    assert outcomes(run) == {sample.target: "crash", sample.bystander: "passed"}


def test_a_missing_function_is_told_from_a_broken_test_and_a_broken_source(bench, sample):
    def failure(files, path=sample.new_path):
        run = suite.run(changed(suite, tree, files), TestRequest(select=(path,)))
        assert not run.problem, run.output
        return next(iter(run.failures.values()))

    with bench.suite() as (suite, tree):
        missing = failure({sample.new_path: sample.of_days})
        broken = failure({sample.new_path: sample.broken})
        unbuilt = failure(source := sample.with_body("return 1 +* 2"), file_of(sample.target))
    assert (missing.cause, missing.path) == (Cause.MISSING_SYMBOL, sample.new_path)
    assert (broken.cause, broken.line) == (Cause.BROKEN_TEST, line_of("nothing", sample.broken))
    assert (unbuilt.cause, unbuilt.path) == (Cause.BUILD, sample.source_path)
    assert unbuilt.line == line_of("+*", source[sample.source_path])


def test_coverage_mutants_and_planted_failures(bench, sample):
    files = sample.with_body(sample.right, sample.days)
    path, content = sample.source_path, files[sample.source_path]
    fixed, unused = line_of("3600", content), line_of("24", content)
    with bench.suite() as (suite, tree):
        tree, language = changed(suite, tree, files), suite.language_for(path)
        coverage = suite.run(tree, TestRequest(cover=(path,))).coverage[path]
        assert fixed in coverage.executed
        assert unused in coverage.statements - coverage.executed
        for line, fate in ((fixed, MutantFate.KILLED), (unused, MutantFate.SURVIVED)):
            mutants = make_mutants(language, path, content.encode(), [line])
            mutant = next(each for each in mutants if each.replacement.isdigit())
            assert language.try_mutant(tree, mutant, [sample.target], 20) is fate
        planted, edited = language.plant_failures(tree, [sample.target, sample.bystander])
        assert edited == [sample.target, sample.bystander]
        assert {result.outcome for result in suite.run(planted).results.values()} == {Outcome.FAILED}


def test_the_harness_is_known_and_an_edit_affects_its_tests(bench, sample):
    with bench.suite() as (suite, tree):
        assert [path for path in sample.frozen if not suite.kind(path).harness] == []
        assert not suite.kind(sample.source_path).harness
        language = suite.language_for(sample.source_path)
        affected = language.affected(tree, {sample.source_path: range(1, 12)})
        if language.project.language == "rust":
            assert affected is None  # any of a crate's tests may be
        else:
            assert file_of(sample.target) in map(file_of, affected)
        assert "7500" in language.test_source(tree, sample.target).text
        names = [
            symbol.name.lower() for symbol in language.outline(sample.source_path, sample.source().encode())
        ]
        assert names[:2] == ["half", "seconds"]


def test_a_test_that_checks_nothing_is_noticed(bench, sample):
    def noticed(test_file):
        head = changed(
            suite, tree, sample.with_body(sample.right, sample.days) | {sample.new_path: test_file}
        )
        found = find_suspicions(suite.language_for(sample.new_path), tree, head, [sample.new_test])
        return [suspicion.test for suspicion in found if suspicion.code == "asserts-nothing"]

    with bench.suite() as (suite, tree):
        assert noticed(sample.checks_nothing) == [sample.new_test]
        assert noticed(sample.of_days) == []
