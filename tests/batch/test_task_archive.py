"""A task that travels sees the same files as one that stays."""

import os

import pytest

from tests.support.batches import FAST
from tests.support.project import Project
from truegreen.errors import UsageError
from truegreen.integrations.batch.task_archive import TaskArchive
from truegreen.integrations.batch.task_folders import open_task_folder
from truegreen.integrations.batch.tasks import Task
from truegreen.integrations.batch.work import Order, perform


def verify(folder, **fields):
    return Task(id="a", command="verify", repo=str(folder), settings=FAST, **fields)


def test_the_receipt_is_the_same_as_at_home(branches, tmp_path, home):
    held_out = tmp_path / "test_hidden.py"
    held_out.write_text("from durations import parse\n\ndef test_all():\n    assert parse('1h1m1s') == 1\n")
    task = verify(branches.root / "tests", head="right", tests="test_compound.py", held_out=str(held_out))
    here, there = (perform(Order("t", task, archive)).receipt for archive in (None, TaskArchive.of(task)))
    same = {"verdict", "reason", "base", "head", "base_tree", "head_tree", "tests", "options", "recheck"}
    assert here.verdict == "rejected" and there.model_dump(include=same) == here.model_dump(include=same)
    assert not list((home / "batch").iterdir())


def test_uncommitted_work_travels_but_not_history_or_secrets(project, tmp_path):
    project.commit({"old": "planted"})
    project.commit({"old": None, ".gitattributes": "*.txt ident eol=crlf", "a.txt": b"$Id$\n\xff\r\n"})
    project.write({".env": "KEY=planted", "new.sh": "#!/bin/sh"})
    (project.root / "new.sh").chmod(0o755)
    task = verify(project.root)
    (tmp_path / "site").mkdir()
    there = Project(tmp_path / "site/repo")
    TaskArchive.of(task).unpack(task, there.root.parent)
    assert sorted(os.listdir(there.root)) == [".git", ".gitattributes", "a.txt", "new.sh"]
    assert (there.root / "a.txt").read_bytes() == b"$Id$\n\xff\r\n"
    assert os.access(there.root / "new.sh", os.X_OK)
    assert there.git("cat-file", "--batch-all-objects", "--batch-check").count("blob") == 3


def test_a_link_in_the_change_does_not_lead_held_out_tests_out_of_the_checkout(project, tmp_path):
    outside, unpacked = tmp_path / "outside", tmp_path / "site"
    outside.mkdir(), unpacked.mkdir()
    (project.root / "hidden").symlink_to(outside)
    head = project.commit()
    project.write({"hidden": None}).write({"hidden/test_a.py": ""})
    task = verify(project.root, head=head, held_out="hidden")
    with pytest.raises(UsageError, match="through a link"):
        TaskArchive.of(task).unpack(task, unpacked)
    assert not list(outside.iterdir())


def test_kept_checkouts_are_bounded_and_one_in_use_is_spared(home):
    with open_task_folder(home, 2) as busy:
        for _ in range(5):
            with open_task_folder(home, 2) as unpacked:
                unpacked.keep = True
        assert busy.folder.exists() and unpacked.folder.exists()
    assert len(list((home / "batch").iterdir())) == 3
