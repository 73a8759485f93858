"""Describes test results and findings so that a model or a person can act on them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from textwrap import indent

from truegreen.languages.results import Cause, Failure, TestRun
from truegreen.record.receipt import Finding
from truegreen.suite.suite import Suite
from truegreen.text import clip, plural
from truegreen.workspace import Tree

MAX_GROUPS = 5
MAX_NAMES = 4
MAX_LOCALS = 10
MAX_FINDINGS = 8
VALUE_CHARS = 300
BLOCK_CHARS = 1500


def syntax_errors(suite: Suite, before: Tree, after: Tree) -> dict[str, Failure]:
    """Return the syntax error of each changed file that has one."""
    paths = [change.path for change in suite.store.changes(before, after) if change.after]
    errors = {
        path: suite.language_for(path).syntax_error(path, suite.store.read(after, path) or b"")
        for path in paths
    }
    return {path: error for path, error in errors.items() if error}


def describe_counts(run: TestRun) -> str:
    counts = ", ".join(f"{count} {outcome.replace('_', ' ')}" for outcome, count in run.counts.items())
    return counts or "no tests ran"


def describe_run(run: TestRun) -> str:
    parts = [f"Tests: {describe_counts(run)}.", describe_failures(run.failures)]
    if run.problem:
        parts += [f"The run did not complete: {run.problem}", clip(run.output, BLOCK_CHARS)]
    return "\n\n".join(filter(None, parts))


def describe_failures(failures: Mapping[str, Failure]) -> str:
    """Group the failures by cause and describe one of each group in full, the commonest first."""
    groups: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for test, failure in failures.items():
        groups[_cause_of(failure)].append(test)
    ranked = sorted(groups.values(), key=len, reverse=True)
    parts = [
        f"{_names(tests)}\n{indent(describe_failure(failures[tests[0]]), '  ')}"
        for tests in ranked[:MAX_GROUPS]
    ]
    if rest := [test for tests in ranked[MAX_GROUPS:] for test in tests]:
        parts.append(f"With other causes, {_names(rest)}")
    return "\n\n".join(parts)


def describe_failure(failure: Failure) -> str:
    lines = [clip(f"{failure.kind or failure.cause}: {failure.message}", BLOCK_CHARS)]
    if failure.path:
        lines.append(
            f"at {_place(failure.path, failure.line)}"
            + (f" in {failure.function}" if failure.function else "")
        )
    lines.append(clip(failure.excerpt, BLOCK_CHARS))
    values = {"expected": failure.expected, "actual": failure.actual, "type mismatch": failure.type_mismatch}
    lines += [f"{name}: {clip(value, VALUE_CHARS)}" for name, value in values.items() if value is not None]
    local_values = list(failure.locals.items())[:MAX_LOCALS]
    lines += [f"local {name} = {clip(value, VALUE_CHARS)}" for name, value in local_values]
    if failure.output.strip():
        lines.append(f"output:\n{indent(clip(failure.output.strip(), BLOCK_CHARS), '  ')}")
    return "\n".join(filter(None, lines))


def one_line(failure: Failure) -> str:
    first_line = failure.message.strip().partition("\n")[0]
    return f"{failure.kind or failure.cause}: {first_line[:VALUE_CHARS]}"


def describe_findings(findings: Iterable[Finding]) -> str:
    parts = []
    for finding in list(findings)[:MAX_FINDINGS]:
        place = _place(finding.path, finding.line) if finding.path else finding.test
        detail = "\n".join(filter(None, [clip(finding.evidence, BLOCK_CHARS), finding.action]))
        parts.append(f"- {finding.message}{f' ({place})' if place else ''}\n{indent(detail, '  ')}".rstrip())
    return "\n".join(parts)


def _cause_of(failure: Failure) -> tuple[object, ...]:
    if failure.cause is Cause.ASSERTION:
        return (failure.path, failure.line)
    shape = re.sub(r"\d+", "0", failure.message.partition("\n")[0])
    # A missing name fails in each test that uses it; any other exception has one place.
    if failure.cause is Cause.MISSING_SYMBOL:
        return (failure.kind, shape)
    return (failure.kind, failure.path, failure.line if failure.path else shape)


def _names(tests: list[str]) -> str:
    if len(tests) == 1:
        return f"FAILED {clip(tests[0], VALUE_CHARS)}"
    shown = ", ".join(clip(test, VALUE_CHARS) for test in tests[:MAX_NAMES])
    more = f" and {len(tests) - MAX_NAMES} more" if len(tests) > MAX_NAMES else ""
    return f"{plural(len(tests), 'test')} FAILED: {shown}{more}"


def _place(path: str, line: int | None) -> str:
    return f"{path}:{line}" if line else path
