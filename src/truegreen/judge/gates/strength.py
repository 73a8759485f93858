"""Measure how much of the change the tests run, and how many of its mutants they kill."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from truegreen.judge.changed_coverage import spans
from truegreen.judge.evidence import Evidence
from truegreen.judge.mutation import Mutation, Trial, as_diff, mutants_of
from truegreen.judge.report import Report, listing, not_run, note, unproven
from truegreen.languages.base import Mutant, MutantFate
from truegreen.languages.registry import OTHER, entry_for
from truegreen.record.codes import Code
from truegreen.record.receipt import Finding, Strength
from truegreen.text import plural


def strength(evidence: Evidence) -> Report:
    if not any(evidence.change.lines.values()):
        return not_run("The change adds no line of code.")
    reach = evidence.reach
    spared = _why_no_mutants(evidence)
    mutants = [] if spared else mutants_of(evidence)
    mutation = Mutation(evidence, mutants)
    if mutants:
        usable = _usable(evidence)
        mutation.run(partial(_tests_for, evidence, set(usable)), usable)
    trials = {mutant: one for mutant, one in mutation.trials.items() if one.fate is not MutantFate.INVALID}
    branches = _branches(evidence)
    figures = Strength(
        covered={path: tuple(sorted(lines)) for path, lines in reach.covered.items() if lines},
        uncovered={path: tuple(sorted(lines)) for path, lines in reach.uncovered.items() if lines},
        branches=len(branches),
        branches_taken=sum(branches.values()),
        mutants=len(mutants) - (len(mutation.trials) - len(trials)),
        mutants_tried=len(trials),
        mutants_killed=sum(trial.fate is MutantFate.KILLED for trial in trials.values()),
    )
    findings = [*_floors(evidence, figures, mutation), *_uncovered(evidence, figures)]
    findings += _survivors(evidence, trials)
    findings += _untaken(evidence, [branch for branch, taken in branches.items() if not taken])
    gaps = [f"Which lines of {listing(reach.unmeasured)} the tests run."] if reach.unmeasured else []
    if spared:
        gaps.append(f"Mutants: {spared}.")
    elif left := figures.mutants - figures.mutants_tried:
        gaps.append(
            f"{left} of {plural(figures.mutants, 'mutant')}: `mutation_time` ran out. Set it to try more."
        )
    measured = _measured(figures)
    reason = f"Tests {measured}." if measured else "No changed line was measured, and no mutant was tried."
    return Report(reason, findings, gaps, ran=bool(measured), strength=figures)


def _why_no_mutants(evidence: Evidence) -> str:
    if not evidence.settings.mutation_time:
        return "`mutation_time` is 0"
    if evidence.lacks_a_target and not evidence.settings.min_mutation:
        return "no test shows the change yet"
    return ""


def _measured(figures: Strength) -> str:
    covered, lines = _line_counts(figures)
    shares = (
        ("run", covered, lines, plural(lines, "changed line")),
        ("take", figures.branches_taken, figures.branches, f"{figures.branches} branches"),
        ("kill", figures.mutants_killed, figures.mutants_tried, plural(figures.mutants_tried, "mutant")),
    )
    return ", ".join(f"{verb} {part} of {things}" for verb, part, whole, things in shares if whole)


def _tests_for(evidence: Evidence, usable: set[str], mutant: Mutant) -> list[str]:
    """Return the passing, steady tests that cover the mutant: the targets first, then the quickest."""
    reach, head = evidence.reach, evidence.runs.head
    if reach.never_ran(mutant.path, mutant.line):
        # Where coverage saw no test at all, the targets work through a child process.
        tests = [] if reach.tests else evidence.targets
    else:
        line = mutant.felt_at or mutant.line
        tests = reach.running(mutant.path, line)
        if not tests or reach.ran_on_import(mutant.path, line):
            tests = list(dict.fromkeys([*tests, *evidence.may_reach]))
    targets = set(evidence.targets)
    tests = [test for test in tests if test in usable]
    return sorted(tests, key=lambda test: (test not in targets, head.results[test].seconds))


def _usable(evidence: Evidence) -> list[str]:
    """Return the tests that do not fail without a mutant's help: by chance, or for lack of another test."""
    trials = evidence.trials
    steady = filter(trials.steady, evidence.runs.head.green)
    return [test for test in steady if test not in trials.old_order and test not in evidence.known_flaky]


def _branches(evidence: Evidence) -> dict[tuple[str, int, int], bool]:
    return {
        (path, *branch): branch in coverage.branches_taken
        for path, coverage in evidence.reach.measured.items()
        for branch in sorted(coverage.branches)
        if branch[0] in evidence.change.lines[path]
    }


def _line_counts(figures: Strength) -> tuple[int, int]:
    covered = sum(map(len, figures.covered.values()))
    return covered, covered + sum(map(len, figures.uncovered.values()))


def _floors(evidence: Evidence, figures: Strength, mutation: Mutation) -> Iterator[Finding]:
    settings = evidence.settings
    covered, lines = _line_counts(figures)
    unmutated = not (settings.mutation_time and mutation.is_decided) or (
        not figures.mutants and not evidence.reach.measured and _changes_a_program(evidence)
    )
    floors = (
        ("min_coverage", "run", "changed lines", covered, lines, not evidence.reach.measured),
        ("min_mutation", "kill", "mutants", figures.mutants_killed, figures.mutants_tried, unmutated),
    )
    for name, verb, things, part, whole, unmeasured in floors:
        floor = getattr(settings, name)
        if floor and unmeasured:
            message = f"`{name}` is {floor:.0%}, but the {things} could not be measured."
            yield unproven(
                Code.BELOW_FLOOR,
                message,
                action="Allow the measurement, or drop the floor.",
                needs_person=True,
            )
        elif whole and part / whole < floor:
            message = f"Tests {verb} {part} of {whole} {things}, below the floor of {floor:.0%} in `{name}`."
            yield unproven(
                Code.BELOW_FLOOR, message, action=f"Extend the tests to {verb} the {things} listed here."
            )


def _changes_a_program(evidence: Evidence) -> bool:
    """Whether there is code that a runner with mutants could have mutated, and not only data."""
    language_for = evidence.suite.language_for
    return any(entry_for(p) or language_for(p).project.language == OTHER for p in evidence.change.lines)


def _uncovered(evidence: Evidence, figures: Strength) -> Iterator[Finding]:
    for path, lines in figures.uncovered.items():
        message = f"No test runs {path}, {'line' if len(lines) == 1 else 'lines'} {_ranges(lines)}."
        shown = _numbered(evidence, path, lines)
        yield note(
            Code.UNCOVERED_LINES, message, path=path, line=lines[0], evidence=shown, action="Test them."
        )


def _untaken(evidence: Evidence, branches: list[tuple[str, int, int]]) -> Iterator[Finding]:
    """Report conditions that tests take one way only, unless the other way is listed as uncovered."""
    for path, group in itertools.groupby(branches, key=lambda branch: branch[0]):
        listed = evidence.reach.uncovered[path]
        if lines := sorted({start for _, start, end in group if listed.isdisjoint((start, end))}):
            message = f"Tests take the choice one way only in {path}: {_ranges(lines)}."
            yield note(
                Code.UNTAKEN_BRANCH,
                message,
                path=path,
                line=lines[0],
                evidence=_numbered(evidence, path, lines),
            )


def _survivors(evidence: Evidence, trials: Mapping[Mutant, Trial]) -> Iterator[Finding]:
    for mutant in sorted(trials, key=lambda mutant: (mutant.path, mutant.start)):
        trial, edit = trials[mutant], f"this edit to {mutant.path}, line {mutant.line}"
        if trial.fate is MutantFate.SURVIVED and not evidence.reach.never_ran(mutant.path, mutant.line):
            tried = f"{plural(trial.tests, 'test')} of {len(evidence.runs.head.green)}"
            yield note(
                Code.SURVIVING_MUTANT,
                f"No test notices {edit}."
                if trial.by_all
                else f"Tried against {tried}, {edit}, went unnoticed.",
                path=mutant.path,
                line=mutant.line,
                evidence=as_diff(mutant, evidence.read(mutant.path)),
                action="Assert what tells the two apart, unless they mean the same.",
            )


def _numbered(evidence: Evidence, path: str, lines: Iterable[int]) -> str:
    text = evidence.read(path).splitlines()
    return "\n".join(f"{n:>4} {text[n - 1].decode(errors='replace')}" for n in lines if n <= len(text))


def _ranges(lines: Iterable[int]) -> str:
    return listing([f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans(lines)], 8)
