import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import indent
from types import SimpleNamespace

import pytest
import yaml

from tests.support.durations import FILES, NEW_TESTS, RIGHT, SOURCE, TESTS, WRONG
from tests.support.github import ACTION, BOT, TOKEN, ZEROS, Hub, Runner, merge_group, pull_request, push
from tests.support.pages import ROOT, Page
from tests.support.project import Project
from tests.support.servers import serving
from truegreen.integrations.github.__main__ import main

BASE = FILES | {"truegreen.toml": "mutation_time = 0"}


@pytest.fixture
def hub(tmp_path):
    with serving(Hub(tmp_path)) as server:
        yield server


def history(project, change):
    """A branch of two commits, a default branch that has moved on since, and GitHub's merge of the two."""
    project.commit({"README.md": ""})
    fork = project.commit(BASE)
    project.git("checkout", "-q", "-b", "change")
    first, head = project.commit(change), project.commit({"README.md": "More."})
    project.git("checkout", "-q", "main")
    tip = project.commit({"NEWS.md": ""})
    project.git("checkout", "-q", "--detach")
    project.git("merge", "-q", "change")
    project.git("update-ref", "refs/pull/2/merge", "HEAD")
    merge = project.git("rev-parse", "HEAD")
    return SimpleNamespace(fork=fork, first=first, head=head, tip=tip, merge=merge)


def checked_out(project, hub, commit):
    """What actions/checkout leaves by default: one commit, with no history and no branch."""
    checkout = Project(project.root.parent / "checkout")
    checkout.root.mkdir()
    checkout.git("init", "-q")
    checkout.git("fetch", "-q", "--depth=1", str(project.root), commit)
    checkout.git("checkout", "-q", "FETCH_HEAD")
    checkout.git("remote", "add", "origin", f"{hub.url}/project")
    return checkout


def runner_for(project, hub, change, *, installed=True):
    commits = history(project, change)
    checkout = checked_out(project, hub, commits.merge)
    runner = Runner(hub, checkout, "pull_request", pull_request(commits.tip, commits.head))
    if installed:
        (runner.temp / "truegreen").symlink_to(Path(sys.executable).parents[1])
    return runner


@pytest.fixture
def step(monkeypatch, capsys):
    """Runs one of the steps that are written in Python, in this process."""

    def run(runner, name, **inputs):
        for variable, value in runner.environment(name, **inputs).items():
            monkeypatch.setenv(variable, value)
        monkeypatch.chdir(runner.root)
        return main(name.split()[-1].lower()), capsys.readouterr().out

    return run


def test_a_wrong_pull_request_fails_with_a_summary_an_annotation_and_a_comment(project, hub):
    runner = runner_for(project, hub, {NEW_TESTS: TESTS, SOURCE: WRONG, "truegreen/__init__.py": "1 / 0"})
    assert runner.run("Find the commits").returncode == 0
    assert TOKEN not in str(runner.environment("Verify"))
    done = runner.run("Verify", tests=f"{NEW_TESTS}\r\n\n", claim="auto", **{"allow-unproven": "true"})
    assert (done.returncode, runner.outputs["verdict"]) == (1, "rejected"), done.stdout
    log, _, commands = re.split(r"^::(\w+)::$", done.stdout, flags=re.MULTILINE)
    assert log.startswith("::stop-commands::")
    assert f"::error file={NEW_TESTS},line=5," in commands
    summary = (runner.temp / "summary").read_text()
    assert summary.startswith("## ❌ truegreen: rejected")
    receipt, markdown, sarif = (Path(runner.outputs[n]).read_text() for n in ("receipt", "markdown", "sarif"))
    options = json.loads(receipt)["options"]
    assert (options["tests"], options["claim"], markdown) == ([NEW_TESTS], "auto", summary)
    assert json.loads(sarif)["runs"][0]["results"][0]["level"] == "error"
    assert runner.run("Comment").stdout == ""
    assert [summary in comment["body"] for comment in hub.comments] == [True]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inputs", "verdict", "code"),
    [({}, "unproven", 3), ({"allow-unproven": "true"}, "unproven", 0), ({"refactor": "true"}, "verified", 0)],
)
def test_only_a_verified_change_passes_unless_more_is_allowed(project, hub, inputs, verdict, code):
    runner = runner_for(project, hub, {SOURCE: FILES[SOURCE].replace("60,", "6 * 10,")})
    runner.run("Find the commits")
    assert (runner.run("Verify", **inputs).returncode, runner.outputs["verdict"]) == (code, verdict)


MAIN, BRANCH = "refs/heads/main", "refs/heads/change"


@pytest.mark.parametrize(
    ("event", "payload", "checkout", "inputs", "expected"),
    [
        # The payload's base can be older than the commit that GitHub merged into.
        ("pull_request", lambda c: pull_request(c.fork, c.head), "merge", {}, ("tip", "merge")),
        ("pull_request", lambda c: pull_request(c.tip, c.head), "head", {}, ("fork", "head")),
        (
            "pull_request",
            lambda c: pull_request(c.tip, c.head),
            "head",
            {"base": "HEAD~1"},
            ("first", "head"),
        ),
        (
            "pull_request",
            lambda c: pull_request(c.tip, c.head),
            "merge",
            {"head": "change"},
            ("fork", "head"),
        ),
        (
            "pull_request",
            lambda c: pull_request(c.tip, c.head),
            "tip",
            {},
            "does not hold the event's commit",
        ),
        (
            "pull_request_target",
            lambda c: pull_request(c.tip, c.head),
            "tip",
            {},
            "job that has your secrets",
        ),
        ("merge_group", lambda c: merge_group(c.tip, c.merge), "merge", {}, ("tip", "merge")),
        ("push", lambda c: push(MAIN, c.fork, c.merge), "merge", {}, ("fork", "merge")),
        ("push", lambda c: push(MAIN, ZEROS, c.tip), "tip", {}, "creates the default branch"),
        ("push", lambda c: push(BRANCH, c.first, c.head), "head", {}, ("fork", "head")),
        ("push", lambda c: push(BRANCH, ZEROS, c.head), "head", {}, ("fork", "head")),
        ("push", lambda c: push(BRANCH, c.head, ZEROS), "tip", {}, None),
        ("push", lambda c: push("refs/tags/v1", ZEROS, c.fork), "fork", {}, None),
        ("push", lambda c: push(MAIN, c.fork, c.tip), "tip", {"token": "wrong"}, "Cannot fetch"),
        ("schedule", lambda c: {"schedule": "0 0 * * *"}, "tip", {}, "names no change"),
    ],
)
def test_each_event_gets_its_commits_in_a_shallow_checkout(
    project, hub, step, event, payload, checkout, inputs, expected
):
    commits = history(project, {SOURCE: RIGHT})
    clone = checked_out(project, hub, getattr(commits, checkout))
    clone.git("config", f"http.{hub.url}/.extraheader", "AUTHORIZATION: basic left-by-checkout")
    runner = Runner(hub, clone, event, payload(commits))
    code, said = step(runner, "Find the commits", **inputs)
    if expected is None:
        assert (code, runner.written, said.startswith("::notice")) == (0, {}, True)
    elif isinstance(expected, str):
        assert (code, runner.written, said.startswith("::error"), expected in said) == (2, {}, True, True), (
            said
        )
    else:
        assert list(runner.written.values()) == [getattr(commits, name) for name in expected], said
        assert clone.git("ls-tree", runner.written["base"])


@pytest.mark.parametrize("author", [BOT, {"login": "maintainer", "type": "User"}])
def test_one_comment_follows_the_verdict(project, hub, step, tmp_path, author):
    runner = Runner(hub, project, "pull_request", pull_request("a" * 40, "b" * 40))
    hub.user = author

    def comment(markdown, **inputs):
        (tmp_path / "receipt.md").write_text(markdown)
        runner.values["steps.verify.outputs.markdown"] = str(tmp_path / "receipt.md") if markdown else ""
        return step(runner, "Comment", **inputs)

    def ours():
        return [found["body"].split("\n")[1] for found in hub.comments if found["user"] == author]

    assert (comment(""), ours()) == ((0, ""), [])
    comment("rejected")
    copied = hub.comments.pop()["body"]
    for _ in range(101):
        hub.add(copied, {"login": "stranger", "type": "User"})
    for verdict in ("unproven", "verified"):
        assert (comment(verdict), ours()) == ((0, ""), [verdict])
    assert "b" * 40 in hub.comments[-1]["body"]
    comment("rejected", **{"working-directory": "web"})
    comment("")
    assert ours() == ["## truegreen: no verdict", "rejected"]
    assert {found["body"] for found in hub.comments[:101]} == {copied}

    hub.may_write = False
    code, said = comment("verified")
    assert (code, said.startswith("::warning"), "pull-requests: write" in said) == (0, True, True)


def test_the_page_names_every_input_and_output():
    text = Page("action.md").text
    assert [name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"`{name}`" not in text] == []


@pytest.mark.slow
def test_the_pages_commands(project):
    project.commit(BASE)
    project.git("checkout", "-q", "-b", "change")
    project.commit({NEW_TESTS: TESTS, SOURCE: RIGHT})
    Page("action.md").run(project.root)


@pytest.mark.slow
@pytest.mark.parametrize("merged", [False, True])
def test_the_gitlab_job_fails_a_wrong_merge_request_and_keeps_its_receipt(project, merged):
    commits = history(project, {NEW_TESTS: TESTS, SOURCE: WRONG})
    project.git("checkout", "-q", commits.merge if merged else commits.head)
    job = yaml.safe_load(Page("action.md").blocks("yaml")[-1])["truegreen"]
    variables = {
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": commits.fork,
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": commits.tip if merged else "",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    script = ["bash", "-eo", "pipefail", "-c", "\n".join(job["script"])]
    done = subprocess.run(
        script, cwd=project.root, env=os.environ | variables, capture_output=True, text=True
    )
    assert (done.returncode, "REJECTED" in done.stdout) == (1, True), done.stdout + done.stderr
    receipt, markdown = ((project.root / name).read_text() for name in job["artifacts"]["paths"])
    assert json.loads(receipt)["base"] == (commits.tip if merged else commits.fork)
    assert markdown.startswith("## ❌")


@pytest.mark.slow
def test_it_installs_itself_and_verifies(project, hub, monkeypatch):
    monkeypatch.setenv("PIP_COMPILE", "0")  # most of the installed modules are never imported
    runner = runner_for(project, hub, {NEW_TESTS: TESTS, SOURCE: RIGHT}, installed=False)
    for name in ("Install truegreen", "Find the commits", "Verify", "Comment"):
        done = runner.run(name)
        assert done.returncode == 0, done.stdout + done.stderr
    assert (runner.outputs["verdict"], len(hub.comments)) == ("verified", 1)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_action_its_steps_and_the_pages_workflow(project):
    # actionlint reads an action's metadata, but only a workflow's steps.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    workflow, upload, _ = Page("action.md").blocks("yaml")
    workflow += indent(upload, " " * 6)
    project.commit(
        {
            "action/action.yml": (ROOT / "action.yml").read_bytes(),
            ".github/workflows/page.yml": workflow.replace("OWNER/truegreen@REF", "./action"),
            ".github/workflows/steps.yml": yaml.dump(steps),
        }
    )
    done = subprocess.run(["actionlint"], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
