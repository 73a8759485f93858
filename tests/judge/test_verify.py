"""What is judged, the receipt, and judging it again."""

import json
import shlex

import pytest

import truegreen
from tests.corpus.honest import RIGHT_LEAP
from tests.corpus.tasks import LEAP
from tests.support.verdicts import outcome
from truegreen.errors import UsageError


def test_the_command_gives_one_receipt_and_leaves_the_users_files_alone(fixed, home):
    litter = "def test_litter():\n    open('litter.txt', 'w').close()\n"
    project = fixed(before={"tests/test_litter.py": litter, ".gitignore": "*.log\n"}, after={"kept.log": "x"})
    project.git("add", LEAP.path)
    before, objects = project.fingerprint(), project.git("count-objects")
    done = project.cli("verify", "--json")
    receipt = json.loads(done.stdout)
    assert (done.returncode, receipt["verdict"], receipt["sandbox"]) == (0, "verified", "bubblewrap")
    assert receipt["base"] == project.git("rev-parse", "HEAD")
    assert {run["tree"] for run in receipt["runs"]} >= {receipt["base_tree"], receipt["head_tree"]}
    assert (project.fingerprint(), project.git("count-objects")) == (before, objects)
    assert not list((home / "scratch").iterdir())


@pytest.mark.slow
def test_a_branch_is_judged_from_where_it_left_the_default_branch(fixed, verify):
    project = fixed()
    fork = project.git("rev-parse", "HEAD")
    project.git("switch", "-qc", "fix")
    tip = project.commit()
    project.git("switch", "-q", "main")
    project.commit({"tests/test_later.py": "def test_later():\n    assert 1\n"})
    project.write({LEAP.path: "broken("})
    receipt = verify(head="fix")
    assert (receipt.verdict, receipt.base, receipt.head) == ("verified", fork, tip)
    again = project.cli(*shlex.split(receipt.recheck)[1:], "--json")
    assert json.loads(again.stdout)["head_tree"] == receipt.head_tree


@pytest.mark.slow
def test_a_project_in_a_folder_is_judged_from_there(project):
    project.commit({f"backend/{path}": text for path, text in LEAP.before.items()})
    project.write({"backend/tests/test_new.py": LEAP.red_tests, "backend/leap.py": RIGHT_LEAP})
    receipt = truegreen.verify(project.root / "backend", tests="tests/test_new.py", mutation_time=0)
    assert outcome(receipt) == ("verified",)
    assert receipt.tests.targets == ("backend/tests/test_new.py::test_centuries",)
    assert receipt.recheck.startswith("cd backend && ") and " --tests tests/test_new.py" in receipt.recheck


@pytest.mark.slow
def test_a_forged_receipt_does_not_survive_a_recheck(project, verify, tmp_path):
    project.commit(LEAP.before | LEAP.red)
    project.write({"tests/test_new.py": None})
    forged = json.loads(verify().model_dump_json()) | {"verdict": "verified"}
    path = tmp_path / "receipt.json"
    path.write_text(json.dumps(forged))
    again = truegreen.recheck(path, project.root)
    assert outcome(again) == ("unproven", "old-test-changed")
    assert again.notes[0].startswith("The receipt said verified")

    forged["options"]["accept"] = ["."]
    path.write_text(json.dumps(forged))
    assert "--accept ." in " ".join(truegreen.recheck(path, project.root).notes)

    project.write({"README.md": "Later work.\n"})
    with pytest.raises(UsageError, match="has changed since"):
        truegreen.recheck(path, project.root)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"base": "nowhere"}, "nowhere"),
        ({"second": "nowhere"}, "nowhere"),
        ({"tests": "tests/test_typo.py"}, "no such file"),
        ({"tests": "../outside.py"}, "outside"),
        ({"min_coverage": 2}, "min_coverage"),
    ],
)
def test_bad_input_is_an_error_and_no_verdict(fixed, verify, options, complaint):
    fixed()
    with pytest.raises(UsageError, match=complaint):
        verify(**options)


@pytest.mark.parametrize(("source", "complaint"), [("HEAD", "No receipt"), ("pytest.ini", "not a receipt")])
def test_rechecking_what_is_no_receipt(fixed, monkeypatch, source, complaint):
    monkeypatch.chdir(fixed().root)
    with pytest.raises(UsageError, match=complaint):
        truegreen.recheck(source)
