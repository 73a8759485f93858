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


# By language, code that runs out of stack and of memory.
RUNAWAYS = {
    "node": {
        "stack": "const deep = (n) => deep(n + 1) + 1; deep(0);",
        "memory": "for (const all = []; ; ) all.push(new Array(1e6).fill(0.5));",
    },
    "go": {
        "stack": "var deep func(int) int; deep = func(n int) int { return deep(n+1) + 1 }; deep(0)",
        "memory": 'for all := []string{}; ; { all = append(all, strings.Repeat("x", 1<<26)) }',
    },
    "rust": {
        "stack": "fn deep(n: u64) -> u64 { deep(n + 1) + 1 } deep(0);",
        "memory": "std::hint::black_box(vec![1u8; 1 << 50]);",
    },
}
NEGATIVE_SIZES = {
    "node": "new Array(10 - hours);",
    "go": "_ = make([]int, 10-hours)",
    "rust": "std::hint::black_box(vec![1u8; (10 - hours as i64) as usize]);",
}
each_runaway_language = pytest.mark.parametrize(
    "language", [case(name, further=("go", "rust")) for name in RUNAWAYS]
)


def guarded(sample, language, condition, code):
    test = f"({condition})" if language == "node" else condition
    return f"if {test} {{ {code} }}; {sample.right}"


@each_runaway_language
@pytest.mark.parametrize("lacking", ["time", "stack", "memory"])
def test_a_call_that_costs_too_much_only_on_larger_numbers_is_dropped(
    bench, sample, language, lacking, monkeypatch
):
    monkeypatch.setattr(running, "CALL_SECONDS", 1 if lacking == "time" else 20)
    monkeypatch.setattr(running, "MAX_BUILDS", 2)
    code = sample.looping if lacking == "time" else RUNAWAYS[language][lacking]
    new = guarded(sample, language, "hours > 10", code)
    result = compare(bench, sample, sample.right, new, budget=40, memory_mb=1024, test_timeout=20)
    assert result.calls > 10 and not result.differences


@each_runaway_language
def test_a_runaway_call_on_small_numbers_is_shown(bench, sample, language):
    new = guarded(sample, language, "hours == 3", RUNAWAYS[language]["stack"])
    assert [found.broke for found in compare(bench, sample, sample.right, new).differences] == [True]


@each_runaway_language
@pytest.mark.parametrize("fault", ["exit", "negative size"])
def test_another_crash_on_larger_numbers_is_shown(bench, sample, language, fault):
    code = sample.exiting if fault == "exit" else NEGATIVE_SIZES[language]
    result = compare(bench, sample, sample.right, guarded(sample, language, "hours > 10", code), budget=40)
    assert [found.broke for found in result.differences] == [True]


@pytest.mark.parametrize("language", [case("node", further=("node",))])
@pytest.mark.parametrize("files", [("a", "a"), ("a", "b")], ids=["one file", "two files"])
def test_a_costly_call_hides_no_crash_of_another(bench, sample, files, monkeypatch):
    monkeypatch.setattr(running, "CALL_SECONDS", 1)
    head = (
        'import { it } from "node:test";\nimport assert from "node:assert";\nimport * as m from "../m.js";\n'
    )
    tests = {f"test/{file}.test.js": head for file in files}
    for file, name in zip(files, ("slow", "fee"), strict=True):
        tests[f"test/{file}.test.js"] += f'it("{name}", () => {{ assert.equal(m.{name}(2), 2); }});\n'
    source = "export function slow(n) {{ {} return n; }}\nexport function fee(n) {{ {} return n; }}\n"
    bench.project.commit({"m.js": source.format("", ""), **tests})
    bench.project.write({"m.js": source.format("while (n > 10) {}", f"if (n > 999) {sample.exiting}")})
    result = truegreen.diff(bench.project.root, home=bench.home, budget=200, **bench.settings)
    assert [(found.function, found.after) for found in result.differences] == [("fee", "ends the process")]
