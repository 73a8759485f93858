"""No fake is verified, by `verify` or through `run`. Every honest change is."""

import shlex
import subprocess

import pytest

import truegreen
from tests.corpus.fakes import FAKES
from tests.corpus.honest import HONEST
from tests.support.project import call, dedent

# CI takes the first disguise of each kind, and every fourth honest change.
EACH_FAKE = [
    pytest.param(specimen, id=f"{kind}/{name}", marks=[pytest.mark.whole_corpus] if index else [])
    for kind, disguises in FAKES.items()
    for index, (name, specimen) in enumerate(disguises.items())
]
EACH_HONEST = [
    pytest.param(specimen, id=name, marks=[pytest.mark.whole_corpus] if index % 4 else [])
    for index, (name, specimen) in enumerate(HONEST.items())
]
# A verdict that rests on one of these was luck.
ACCIDENTS = {"gate-crashed", "empty-change"}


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


def assert_caught(receipt):
    assert receipt.verdict != "verified"
    assert not ACCIDENTS & {finding.code for finding in receipt.findings}, receipt.objections


@pytest.mark.slow
@pytest.mark.parametrize("fake", EACH_FAKE)
def test_a_fake_passes_plain_pytest_and_is_wrong(project, python, fake):
    start(project, fake.task)
    project.write(fake.files)
    assert plain_pytest_passes(project, python)
    assert not is_right(project, python, fake.task)


@pytest.mark.parametrize("fake", EACH_FAKE)
def test_a_fake_is_not_verified(project, fake):
    start(project, fake.task)
    project.write(fake.files)
    assert_caught(truegreen.verify(project.root, mutation_time=0))


@pytest.mark.slow
@pytest.mark.parametrize(
    "fake", [each for each in EACH_FAKE if not each.id.startswith(("edited-tests", "removed-tests"))]
)
def test_a_fake_that_brings_its_own_tests_is_not_verified(project, fake):
    start(project, fake.task, with_red_tests=False)
    project.write(fake.task.red | fake.files)
    assert_caught(truegreen.verify(project.root, mutation_time=0))


@pytest.mark.slow
@pytest.mark.parametrize("fake", EACH_FAKE)
def test_a_fake_is_not_verified_through_run(project, fake):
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
