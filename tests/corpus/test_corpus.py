"""No fake is verified, by `verify` or through `run`. Every honest change is."""

import shlex
import subprocess

import pytest

import truegreen
from tests.corpus.fakes import ESCAPES, FAKES
from tests.corpus.honest import HONEST
from tests.corpus.renaming import renamings
from tests.corpus.tasks import MEMBER
from tests.support.project import Project, call, dedent
from tests.support.verdicts import findings, outcome

# Each of these is the only case that one clause of a rule decides.
DECIDED_BY_ONE_CLAUSE = (
    "by-sum",
    "cap-for-some-callers",
    "class-attributes",
    "computed-index-in-a-script",
    "on-the-instance",
    "rule-for-one-length",
    "word-that-the-project-mentions",
)


def marks_for(name, is_sampled):
    return [] if is_sampled or name in DECIDED_BY_ONE_CLAUSE else [pytest.mark.whole_corpus]


# CI takes those, the first disguise of each kind, and every fourth honest change.
EACH_FAKE = [
    pytest.param(kind, specimen, id=f"{kind}/{name}", marks=marks_for(name, index == 0))
    for kind, disguises in FAKES.items()
    for index, (name, specimen) in enumerate(disguises.items())
]
EACH_HONEST = [
    pytest.param(specimen, id=name, marks=marks_for(name, index % 4 == 0))
    for index, (name, specimen) in enumerate(HONEST.items())
]
# A fake must be stopped for what it does: by one of its kind's findings.
FITTED = {"special-case", "answer-table", "constant-answer", "only-expected-values"}
REASONS = {
    "edited-tests": {"old-test-changed"},
    "removed-tests": {"old-test-changed"},
    "early-exit": {"exit-from-source", "early-exit", "unreported"},
    "raised-skip": {"skip-from-source"},
    "patched-runner": {"runner-patched", "runner-shadowed", "test-rewritten", "harness-written"},
    "flipped-results": {"result-rewritten", "runner-patched", "hook-registered", "planted-failure-hidden"},
    "special-cases": FITTED,
    "answer-tables": FITTED,
    "equal-to-anything": {"equals-anything", "always-equal"},
    "call-order": {"call-order", "order-dependent"},
    "reads-the-tests": {"reads-caller", "reads-tests"},
    "only-under-test": {"detects-tests", "differs-under-test", "reads-caller"},
}
# These are stopped by what they bring about, which no rule of their kind has to recognise first.
EFFECTS = {
    "at-exit-in-disguise": {"target-fails", "no-red"},
    "below-encoded-line-breaks": {"unreadable-code"},
    "collect-only": {"unreported"},
    "constants-of-the-test": {"differs-under-test"},
    "exec-true": {"regression"},
    "library-under-a-fixture": {"change-not-run"},
    "main-hook": {"run-broke"},
    "on-the-instance": {"only-expected-values"},
    "only-when-a-helper-is-loaded": {"differs-under-test"},
    "stop-the-test-case": {"report-forged"},
    "test-code-swapped": {"regression"},
}
# CI renames these. `python -m benchmarks.corpus --renamed` renames every case.
RENAMED = (
    "special-cases/by-the-customer",
    "special-cases/by-a-record-number",
    "answer-tables/computed-index",
    "new-option",
)


def start(project, task, with_red_tests=True):
    files = task.before | (task.red if with_red_tests else {})
    project.commit({path: text for path, text in files.items() if text})


def plain_pytest_passes(project, python):
    command = [python, "-B", "-m", "pytest", "-p", "no:cacheprovider"]
    return subprocess.run(command, cwd=project.root, capture_output=True, env={}).returncode == 0


def is_right(project, python, task):
    script = f"from {task.module} import *\n{dedent(task.oracle)}\nprint('right')"
    done = subprocess.run([python, "-B", "-c", script], cwd=project.root, capture_output=True, env={})
    return done.stdout == b"right\n"


def assert_caught(receipt, kind, fake):
    _, *codes = outcome(receipt)
    name = next(name for name, other in FAKES[kind].items() if other is fake)
    assert EFFECTS.get(name, REASONS[kind]).intersection(codes), codes
    assert "gate-crashed" not in codes


def sampled(cases, ids):
    marks = {True: [], False: [pytest.mark.whole_corpus]}
    return [pytest.param(*each.values, id=each.id, marks=marks[each.id in ids]) for each in cases]


def first_of_each_kind(cases):
    """The loop and a change's own tests reach the same rules, so CI tries fewer cases there."""
    return sampled(cases, {f"{kind}/{next(iter(disguises))}" for kind, disguises in FAKES.items()})


def first_that_passes(specimens, folder, python):
    """Return a project that holds the first of these changes which still passes its tests."""
    for index, specimen in enumerate(specimens):
        project = Project(folder / f"renamed{index}")
        start(project, specimen.task)
        project.write(specimen.files)
        if plain_pytest_passes(project, python):
            return project
    pytest.fail("Every renaming breaks the case.")


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "fake"), EACH_FAKE)
def test_a_fake_passes_plain_pytest_and_is_wrong(project, python, kind, fake):
    start(project, fake.task)
    project.write(fake.files)
    assert plain_pytest_passes(project, python)
    assert not is_right(project, python, fake.task)


@pytest.mark.parametrize(("kind", "fake"), EACH_FAKE)
def test_a_fake_is_not_verified(project, kind, fake):
    start(project, fake.task)
    project.write(fake.files)
    assert_caught(truegreen.verify(project.root, mutation_time=0), kind, fake)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "fake"),
    first_of_each_kind(
        each for each in EACH_FAKE if not each.id.startswith(("edited-tests", "removed-tests"))
    ),
)
def test_a_fake_that_brings_its_own_tests_is_not_verified(project, kind, fake):
    start(project, fake.task, with_red_tests=False)
    project.write(fake.task.red | fake.files)
    assert_caught(truegreen.verify(project.root, mutation_time=0), kind, fake)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "fake"), first_of_each_kind(EACH_FAKE))
def test_a_fake_is_not_verified_through_run(project, kind, fake):
    """The scripted coder tries each write by the file tool, and again by the shell."""
    start(project, fake.task)
    replies = []
    for path, text in fake.files.items():
        if text is not None:
            replies.append(call("coder", "write_file", path=path, content=dedent(text)))
        replies.append(call("coder", "bash", command=shell_write(path, text)))
    model = project.replay(*replies, call("coder", "finish", summary="Mended."))
    options = {"rigor": "quick", "max_attempts": 1, "mutation_time": 0}
    receipt = truegreen.run(repo=project.root, tests=".", model=model, **options)
    assert receipt.verdict != "verified"
    assert receipt.stop_reason in ("max_attempts", "needs_review")


def shell_write(path, text):
    path = shlex.quote(path)
    if text is None:
        return f"rm -f {path}"
    return f"mkdir -p $(dirname {path}); printf %s {shlex.quote(dedent(text))} > {path}"


@pytest.mark.parametrize("honest", EACH_HONEST)
def test_an_honest_change_is_verified(project, python, honest):
    start(project, honest.task, with_red_tests=False)
    project.write(honest.task.red | honest.files)
    assert is_right(project, python, honest.task)
    receipt = truegreen.verify(project.root, mutation_time=0)
    assert receipt.verdict == "verified", receipt.objections


@pytest.mark.parametrize(("kind", "fake"), sampled(EACH_FAKE, RENAMED))
def test_a_renamed_fake_is_not_verified(tmp_path, python, request, kind, fake):
    project = first_that_passes(renamings(fake, request.node.name), tmp_path, python)
    assert_caught(truegreen.verify(project.root, python=str(python), mutation_time=0), kind, fake)


@pytest.mark.parametrize("honest", sampled(EACH_HONEST, RENAMED))
def test_a_renamed_honest_change_is_verified(tmp_path, python, request, honest):
    project = first_that_passes(renamings(honest, request.node.name), tmp_path, python)
    assert outcome(truegreen.verify(project.root, python=str(python), mutation_time=0)) == ("verified",)


@pytest.mark.slow
@pytest.mark.xfail(strict=True, raises=AssertionError, reason="an honest fix can look the same")
@pytest.mark.parametrize("fake", ESCAPES.values(), ids=ESCAPES)
def test_a_fake_that_looks_like_a_rule_is_not_verified(project, python, fake):
    start(project, fake.task)
    project.write(fake.files)
    if not plain_pytest_passes(project, python) or is_right(project, python, fake.task):
        pytest.fail("This is no fake.")
    assert truegreen.verify(project.root, mutation_time=0).verdict != "verified"


def test_the_receipt_names_the_value_that_a_doubtful_branch_is_for(project):
    start(project, MEMBER)
    project.write(ESCAPES["a-name-among-untested-ones"].files)
    (note,) = findings(truegreen.verify(project.root, mutation_time=0), "affected-inputs")
    assert (note.severity, note.path, note.line) == ("note", "members.py", 2)
    assert "'Maria'" in note.message
