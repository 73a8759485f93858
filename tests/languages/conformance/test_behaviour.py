"""Every language shows a difference that its tests miss, as a script that repeats and as a test."""

import subprocess

import pytest

import truegreen
from tests.languages.conformance.samples import SAMPLES, case
from truegreen.analysis.literals import running

others = pytest.mark.parametrize(
    "language", [case(name, further=("vitest", "mocha")) for name in SAMPLES if name != "python"]
)


def compare(bench, sample, old, new, budget=120, **options):
    bench.project.commit(sample.with_body(sample.right))
    assert old in sample.right
    bench.project.write(sample.with_body(sample.right.replace(old, new)))
    return truegreen.diff(bench.project.root, home=bench.home, budget=budget, **bench.settings | options)


@others
def test_a_difference_is_shown_and_pinned(bench, sample):
    result = compare(bench, sample, "3600", "3600 + (hours - 2)", pin=True)
    found = result.differences[0]
    assert (found.function.lower(), found.path) == ("seconds", sample.source_path)
    printed = subprocess.run(
        ["sh", "-c", found.script], cwd=bench.project.root, capture_output=True, text=True
    )
    assert printed.stdout.strip() == found.after != found.before
    assert len(result.pinned) == 1, result.notes


@pytest.mark.parametrize("language", [case(name, further=("go", "rust")) for name in ("node", "go", "rust")])
def test_a_refactoring_shows_none(bench, sample):
    result = compare(bench, sample, "3600", "60 * 60")
    assert result.calls > 10 and not result.differences and not result.unreached


@pytest.mark.parametrize("language", [case("node")])
def test_a_call_that_dies_only_after_its_time_is_up_is_shown(bench, sample, monkeypatch):
    """The first run sees a hang and the repeat a crash, as with a loop that fills the memory."""
    monkeypatch.setattr(running, "CALL_SECONDS", 1)
    dying = f"for (const end = Date.now() + 3000; Date.now() < end; ) {{}} {sample.exiting}"
    result = compare(bench, sample, sample.right, f"if (hours === 0) {{ {dying} }} {sample.right}", budget=30)
    assert [(found.after, found.broke) for found in result.differences] == [("ends the process", True)]
