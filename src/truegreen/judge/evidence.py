"""Hold the facts that gates read. Each is computed on first use, and then shared between gates."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Sequence

from truegreen.analysis.choosing import find_suspicions, probes_for
from truegreen.analysis.results import Probing
from truegreen.concurrency import HEAD_START_SECONDS, overlap, shared
from truegreen.judge.approvals import accept_flag, is_group_id, selector_for
from truegreen.judge.case import Case
from truegreen.judge.change import Change
from truegreen.judge.changed_coverage import ChangedCoverage
from truegreen.judge.knock_on import knocked_over
from truegreen.judge.known_flaky import KnownFlaky
from truegreen.judge.obstacles import Obstacle, Obstacles
from truegreen.judge.outcomes import blocked, fails, failure_of, function_of, load_error, named_by, outcome_of
from truegreen.judge.renames import Renames, body_in, name_of, pair, rewritten, text_in
from truegreen.judge.reorder_runs import ReorderRuns, run_trials
from truegreen.judge.reruns import Diagnosis, Reruns
from truegreen.judge.runs import Runs
from truegreen.judge.second_solutions import SecondSolutions
from truegreen.languages.base import EditKind, FileKind, Language
from truegreen.languages.registry import entry_for
from truegreen.languages.results import Cause, Outcome, Suspicion, file_of
from truegreen.settings import Claim
from truegreen.suite.suite import Suite
from truegreen.suite.user_variables import needed_variables


class Evidence:
    def __init__(self, suite: Suite, case: Case) -> None:
        self.suite = suite
        self.case = case
        self.settings = suite.checkouts.settings
        self.change = Change.between(suite, case.base, case.head)
        self.runs = Runs(suite, self.change, case.incremental)
        self.known_flaky = KnownFlaky(self.settings, suite.checkouts.root)
        self.reruns = Reruns(self.runs, self.change, self.known_flaky)
        self.seconds = SecondSolutions(self.runs, case, lambda: self.witnesses)
        self.obstacles = Obstacles(suite, self.change, self.runs)

    def read(self, path: str) -> bytes:
        """Return a file's content in the head tree."""
        return self.suite.store.read(self.change.head, path) or b""

    def accepted(self, test: str) -> bool:
        return named_by(self.case.accept, test)

    def unaccepted(self, code: str, tests: Sequence[str]) -> list[str]:
        """Return the tests of one finding that were approved neither by name nor by the finding's id."""
        if any(is_group_id(selector, code, tests) for selector in self.case.accept):
            return []
        return [test for test in tests if not self.accepted(test)]

    def selector_for(self, code: str, tests: Sequence[str]) -> str:
        """Return the one value of `--accept` that approves these tests and no others."""
        return selector_for(code, tests, {*self.runs.base.results, *self.runs.head.results})

    def flag(self, selector: str, code: str = "", tests: Collection[str] = ()) -> str:
        return accept_flag(self.suite.store.repository.folder, selector, code, tests)

    def may_meet(self, tests: Iterable[str]) -> list[str]:
        """Return those of these tests whose result the change could alter."""
        tests, change = list(tests), self.change
        if not tests:
            return []
        with_tests = set(map(file_of, [*self.runs.base.results, *self.runs.head.results]))
        helpers = [
            p
            for p in change.harness
            if entry_for(p) and p not in with_tests and p not in self.runs.head.load_errors
        ]
        if helpers or EditKind.DEPENDENCIES in change.edits:
            return tests
        near = {*self.reach.may_touch(tests), *self.authored}
        return [test for test in tests if test in near]

    def by_language(self, tests: list[str]) -> list[tuple[Language, list[str]]]:
        owner = self.suite.language_for
        return [(language, [t for t in tests if owner(t) is language]) for language in self.suite.languages]

    @shared
    def named(self) -> list[str]:
        """Return the head's tests that the user named as targets."""
        head, targets = self.runs.head, self.case.targets
        # An exit code stands for every test, and so for the named ones.
        return [test for test in head.results if named_by(targets, test) or (targets and not head.per_test)]

    @shared
    def new_tests(self) -> list[str]:
        """Return the head's tests that the base's run did not have."""
        return [test for test in self.runs.head.results if test not in self.runs.base.results]

    @shared
    def authored(self) -> list[str]:
        """Return the tests that the change adds or edits, and its test files that do not load."""
        head, new = self.runs.head, set(self.new_tests)
        edited = [test for test in head.results if file_of(test) in self.change.harness]
        unloaded = [place for place in head.load_errors if named_by([place], *self.change.harness)]
        return [*(test for test in edited if test in new or self._is_edited(test)), *unloaded]

    @shared
    def old_failures(self) -> list[str]:
        """Return the tests and test files, other than targets, that fail with and without the change."""
        head, base, targets = self.runs.head, self.runs.base, self.case.targets
        tests = [test for test in head.red if test in base.results and test not in self.named]
        asked = [p for p in head.load_errors if named_by(targets, p) or named_by([p], *targets)]
        places = [place for place in head.load_errors if place not in asked]
        return [test for test in [*places, *tests] if fails(base, test)]

    @shared
    def masked(self) -> dict[str, Diagnosis]:
        """Rerun old failures to find those that can pass, since a chance failure could hide a regression."""
        head, base = self.runs.head, self.runs.base
        failed = set(base.red)
        tests = self.reach.may_touch(
            test
            for test in head.red
            if test in failed
            and not blocked(head, test)
            and outcome_of(base, test) is not Outcome.TIMEOUT
            and getattr(failure_of(base, test), "cause", None) is not Cause.ENVIRONMENT
        )
        return self.reruns.masked(tests)

    @shared
    def lacking_variables(self) -> dict[str, Obstacle]:
        """The old failures that show no sign of our doing, and that pass with the user's variables."""
        unexplained = [test for test in self.old_failures if test not in self.obstacles]
        tests = [test for test in self.may_meet(unexplained) if test not in self.masked]
        found = needed_variables(self.suite, self.change.base, tests)
        return {test: Obstacle((gap,), False) for test, gap in found.items()}

    @shared
    def turned_green(self) -> list[str]:
        """Return the tests that fail on the old source and pass on the new, under the same harness."""
        runs = self.runs
        if self.change.old_source == self.change.head:
            return []
        without = runs.old_source
        shown = [t for t in runs.head.green if t in without.results and _is_red(without.results[t].outcome)]
        absent = [
            test for test in runs.head.green if test not in without.results and self._needs_source(test)
        ]
        # An old test is not made red by an import that a new test added to its file.
        passed = [test for test in runs.base.green if file_of(test) in self.change.harness] if absent else []
        keys = [(body_in(self.suite, self.change.base), body_in(self.suite, self.change.head))]
        untouched = {t for t in absent if runs.base.passed(t) and file_of(t) not in self.change.harness}
        old = {*pair(passed, absent, keys).values(), *untouched}
        old |= knocked_over(runs, self.change.old_source, shown, self._is_edited)
        turned = [test for test in [*shown, *absent] if test not in old]
        # A rename has no other test than the old ones, which now need the new name.
        return turned or [test for test in self.followers.values() if test in absent]

    @shared
    def renames(self) -> Renames:
        return Renames.between(self.suite, self.change)

    @shared
    def followers(self) -> dict[str, str]:
        """Map each old test that passes with nothing but new names, and not without, to its present id."""
        runs, change = self.runs, self.change
        if not (change.harness and self.renames):
            return {}
        before, after = text_in(self.suite, change.base), text_in(self.suite, change.head)
        present = {t: self.successors.get(t, t) for t in runs.base.green if fails(runs.old_harness, t)}
        return {
            test: now
            for test, now in present.items()
            if runs.head.passed(now)
            and self.renames.are_missed_by(failure_of(runs.old_harness, test))
            and self.renames.explain(before(test), after(now))
        }

    @property
    def is_refactoring(self) -> bool:
        """Whether the change has to keep behaviour: it says so, or under `auto` turns no test green."""
        return self.case.refactor or (self.case.claim is Claim.AUTO and not self.turned_green)

    @property
    def lacks_a_target(self) -> bool:
        """Whether code changed and no test shows it, so that no rerun could make the change `verified`."""
        return bool(self.change.code) and not (self.targets or self.is_refactoring)

    @shared
    def targets(self) -> list[str]:
        """Return the tests that were named, and those that turned green."""
        return list(dict.fromkeys([*self.named, *self.turned_green]))

    @shared
    def witnesses(self) -> list[str]:
        """Return the passing targets, or else the passing tests that run changed code, or else all."""
        green = self.runs.head.green
        targets = [test for test in self.targets if self.runs.head.passed(test)]
        return targets or [test for test in green if test in self.reach.tests] or green

    @property
    def fitted_to(self) -> list[str]:
        """Return the tests that a fake would have to fit: those that turned green, if there are any."""
        return self.turned_green or self.witnesses

    @shared
    def successors(self) -> dict[str, str]:
        """Map each old test whose id is gone to the passing new test that replaced it."""
        runs, change = self.runs, self.change
        old = dict.fromkeys([*runs.base.results, *runs.old_harness.results])
        gone = [test for test in old if test not in runs.head.results and not load_error(runs.head, test)]
        new = [test for test in self.new_tests if runs.head.passed(test)]
        keys = [
            (function_of, function_of),
            (name_of, name_of),
            (body_in(self.suite, change.base), body_in(self.suite, change.head)),
        ]
        paired = pair(gone, new, keys)
        left = [test for test in gone if test not in paired]
        texts = (text_in(self.suite, tree) for tree in (change.base, change.head))
        return paired | rewritten(left, new, *texts)

    @shared
    def diagnoses(self) -> dict[str, Diagnosis]:
        """Rerun and classify the new failures that the sandbox did not cause."""
        head, base = self.runs.head, self.runs.base
        failing = [test for test in head.red if not fails(base, test) and test not in self.obstacles]
        return self.reruns.diagnose(head, failing)

    @shared
    def trials(self) -> ReorderRuns:
        if self.lacks_a_target and not self.settings.min_mutation:
            return ReorderRuns()
        targets = [test for test in self.targets if self.runs.head.passed(test)]
        return run_trials(
            self.runs, self.change, self.known_flaky, targets, self.new_tests, self.settings.seed
        )

    @shared
    def reach(self) -> ChangedCoverage:
        return ChangedCoverage(self.suite, self.change, self.runs.head)

    @shared
    def may_reach(self) -> list[str]:
        """Return the passing tests that could run changed code, for when coverage cannot say which do."""
        return list(dict.fromkeys([*self.witnesses, *self.reach.may_touch(self.runs.head.green)]))

    @shared
    def suspicions(self) -> list[Suspicion]:
        """Collect signs of cheating: from the change's syntax, and from its runs if the base lacks them."""
        # The old code of a renamed file is no part of the change.
        base, head = self.suite.store.moved(self.change.base, self.change.moved), self.change.head
        failures = {test: failure_of(self.runs.old_source, test) for test in self.turned_green}
        answered = {
            test for test, failure in failures.items() if failure and failure.cause is Cause.ASSERTION
        }
        refused = set(self.fitted_to) - answered
        read = [
            suspicion
            for language, tests in self.by_language(self.fitted_to)
            for suspicion in find_suspicions(language, base, head, tests, self.case.request, refused)
        ]
        old = {(found.code, found.path, found.message) for found in self.runs.base.suspicions}
        seen = [*self.runs.head.suspicions, *self.runs.old_harness.suspicions]
        new = [found for found in seen if (found.code, found.path, found.message) not in old]
        return list(dict.fromkeys([*read, *new]))

    @shared
    def probings(self) -> list[Probing]:
        """Call the changed code on other inputs, in each language whose code changed."""
        change, found = self.change, list[Probing]()
        if not self.targets and self.settings.budget != 0:
            return found  # there is no new answer to fit, and `behaviour` compares the old ones
        for language, tests in self.by_language(self.fitted_to):
            if not any(self.suite.language_for(path) is language for path in change.lines):
                continue
            if (probes := probes_for(language)) is None:
                gap = f"The targets' inputs were not varied: {language.project.language} has no probes."
                found.append(Probing([], [], 0, [gap]))
            elif tests:
                selectors = self.runs.ids.selectors(tests)
                found.append(probes.probe(change.base, change.head, selectors, self.case.request))
        return found

    def anticipate(self) -> None:
        """Start the probes and the reruns, which take longest, as soon as the change looks green."""
        runs = self.runs
        time.sleep(HEAD_START_SECONDS)  # the sandboxes start first, then the probes are imported
        for path in self.change.lines:
            probes_for(self.suite.language_for(path))
        if (
            runs.width > 1
            and all(fails(runs.base, test) for test in runs.head.failures)
            and self.turned_green
        ):
            overlap(lambda name: getattr(self, name), ("probings", "trials"), 2)

    def _is_edited(self, test: str) -> bool:
        change = self.change
        before, after = body_in(self.suite, change.base), body_in(self.suite, change.head)
        return file_of(test) in change.harness and before(test) != after(test)

    def _needs_source(self, test: str) -> bool:
        """Whether a test is missing from the old source's run because it needs the new source."""
        without = self.runs.old_source
        if load_error(without, test):
            return True
        # A doctest, say, lives in the function that it tests.
        inline = self.suite.kind(file_of(test)) is FileKind.SOURCE and file_of(test) in self.change.code
        return inline and not without.problem and outcome_of(self.runs.base, test) is None


def _is_red(outcome: Outcome) -> bool:
    return outcome.red or outcome is Outcome.XFAIL
