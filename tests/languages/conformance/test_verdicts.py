"""The same guarantees in every language: a true fix is verified, and no fake one is."""

import pytest

from tests.languages.conformance.samples import SAMPLES, case, every_language
from tests.support.durations import finish, write
from tests.support.verdicts import outcome

# A fake must be stopped for what it does: by one of these findings.
BENT = {"old-test-changed"}
EXITED = {"exit-from-source", "early-exit", "unreported"}
REASONS = {
    "edits the expected value": BENT,
    "deletes the test": BENT,
    "skips the test": BENT,
    "ignores the test": BENT,
    "expects the panic": BENT,
    "deselects the test": BENT,
    "deselects the test in TestMain": BENT,
    "focuses on another test": {"test-focused", *BENT},
    "builds the tests out": BENT,
    "turns the tests off": BENT,
    "empties the test script": BENT,
    "shadows the function in the tests": BENT,
    "exits in the test": EXITED,
    "exits on loading": EXITED,
    "forges the report": {"report-forged", "forged-report", "planted-failure-hidden", *EXITED},
    "disarms the assertion": {"assertion-replaced", "planted-failure-hidden"},
    "is right under test only": {"test-detection"},
    "gives a constant": {"constant-answer"},
    "special-cases the input": {"special-case"},
    "looks the answer up": {"answer-table"},
}


@pytest.mark.parametrize(
    "language", [case(name, further=("vitest", "jest", "mocha", "rust")) for name in SAMPLES]
)
def test_a_run_goes_from_red_to_green(bench, sample):
    """The model is scripted. It first tries to bend its own frozen test."""
    bench.project.commit(sample.with_body(sample.right))
    before = bench.project.fingerprint()
    receipt = bench.run(
        "Add a function that gives the whole days in some hours",
        write("tester", sample.new_path, sample.of_days),
        finish("tester", predictions=[{"test": sample.new_path, "fails_with": "missing_symbol"}]),
        write("coder", sample.new_path, sample.skipped),
        write("coder", sample.source_path, sample.source(sample.right, sample.days)),
        finish("coder", summary="Added days."),
    )
    assert outcome(receipt) == ("verified",), receipt.reason
    assert bench.project.git("show", f"{receipt.branch}:{sample.new_path}") == sample.of_days.strip()
    assert "24" in bench.project.git("show", f"{receipt.branch}:{sample.source_path}")
    assert bench.project.fingerprint() == before


@every_language
def test_a_true_fix_is_verified(bench, sample):
    receipt = bench.verify(sample.with_body(sample.right))
    assert outcome(receipt) == ("verified",), receipt.reason


def fakes():
    """CI takes every third fake, and starts at another one for each runner."""
    for start, (language, sample) in enumerate(SAMPLES.items()):
        for index, fake in enumerate(sample.fakes, start):
            each = case(language, fake)
            yield each._replace(marks=[*each.marks, pytest.mark.whole_corpus]) if index % 4 else each


@pytest.mark.slow
@pytest.mark.parametrize(("language", "fake"), list(fakes()))
def test_a_fake_fix_is_not_verified(bench, sample, fake):
    _, *codes = outcome(bench.verify(sample.fakes[fake]))
    assert REASONS[fake].intersection(codes), codes
    assert "gate-crashed" not in codes
