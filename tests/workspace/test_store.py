import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from truegreen.errors import SetupError, UsageError
from truegreen.workspace import Change, Copy

ODD_NAMES = [
    "sp ace",
    'quo"te',
    "new\nline",
    "ta\tb",
    "é",
    ":(top)x",
    "-n",
    "*",
    "b\\s",
    os.fsdecode(b"\xff"),
]


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_trees_are_the_ones_git_would_make(project, open_store, algorithm):
    project.git("init", "-q", f"--object-format={algorithm}")
    project.commit({"a/b": "1", "a.txt": "2", "gone/x": "3", "swap": "4"})
    project.write({"gone/x": None, "swap": None, "a-": "", **dict.fromkeys(ODD_NAMES, "x\n")})
    project.write({"swap/inner": "5"})
    (project.root / "a.txt").chmod(0o755)
    (project.root / "link").symlink_to("a")
    store = open_store()
    tree = store.capture()
    commit = project.commit()
    assert tree == project.git("rev-parse", "HEAD^{tree}") == store.tree_of(commit)
    assert store.tree_of(None) == store.empty


def test_overlay_and_take(project, open_store):
    project.write({"run.sh": "a", "pkg/a.py": "a", "pkg/b.py": "b"})
    (project.root / "run.sh").chmod(0o755)
    (project.root / "link").symlink_to("run.sh")
    store = open_store()
    start = store.capture()
    end = store.overlay(start, {"run.sh": b"b", "pkg/a.py": None, "new/c": b"", "absent": None, "link": b"x"})
    assert store.changes(start, end) == [
        Change("link", True, True),
        Change("new/c", False, True),
        Change("pkg/a.py", True, False),
        Change("run.sh", True, True),
    ]
    assert [store.read(end, path) for path in ("run.sh", "new/c", "pkg", "run.sh/x")] == [
        b"b",
        b"",
        None,
        None,
    ]
    assert "100755" in store.diff(start, end, ["run.sh"]) and "pkg" not in store.diff(start, end, ["run.sh"])
    assert store.is_link(start, "link") and not store.is_link(end, "link")
    assert store.take(end, start, ["link", "new/c", "pkg", "run.sh"]) == start
    assert store.overlay(end, dict.fromkeys(store.files(end))) == store.empty
    for path in ["../x", "/x", ".git/config", "a//b"]:
        with pytest.raises(UsageError):
            store.overlay(start, {path: b""})


def test_changed_lines_are_not_fooled_by_names_or_contents(open_store):
    store = open_store()
    old = {".gitattributes": b"* -diff\n", "shrinks": b"a\nb\n", "goes": b"a\n"}
    start = store.overlay(store.empty, dict.fromkeys(ODD_NAMES, b"a\nb\nc\n") | old)
    edited = b"a\n++ b/shrinks\n@@ -1 +9 @@\0\nc\nd"
    end = store.overlay(start, dict.fromkeys(ODD_NAMES, edited) | {"shrinks": b"a\n", "goes": None})
    assert store.changed_lines(start, end) == {name: {2, 3, 5} for name in ODD_NAMES} | {"shrinks": set()}


def test_trees_outlive_the_store_and_the_users_gc(project, open_store, tmp_path):
    project.commit({"old": "committed"})
    project.write({"new": "staged"}).git("add", "new")
    store = open_store(directory=tmp_path / "kept")
    tree = store.capture()
    project.git("rm", "-qf", "new")
    project.git("gc", "-q", "--prune=now")
    for reader in (store, open_store(directory=tmp_path / "kept")):
        assert [reader.read(tree, path) for path in reader.files(tree)] == [b"staged", b"committed"]


def test_threads_share_a_store(open_store):
    store = open_store()

    def round_trip(number):
        data = b"%d" % number * 5000
        return store.read(store.overlay(store.empty, {"a/b": data}), "a/b") == data

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trip, range(60)))


def test_the_calls_after_an_edit_start_no_process(project, check_out, monkeypatch):
    project.commit({"pkg/a.py": "1"})
    store, start, copy = check_out()
    monkeypatch.delattr(subprocess, "Popen")
    copy.write("pkg/new.py", b"2")
    end = store.overlay(copy.snapshot(), {"pkg/a.py": b"3"})
    copy.reset(end)
    assert [store.read(end, change.path) for change in store.changes(start, end)] == [b"3", b"2"]


def test_a_crafted_commit_cannot_write_outside_a_copy(project, open_store, tmp_path):
    project.commit({"a": "1"})
    store = open_store()
    blob = bytes.fromhex(project.git("rev-parse", "HEAD:a"))
    names = [b"../escaped", b".git", b".GIT", b"..", b"fine"]
    tree = store.objects.write("tree", b"".join(b"100644 %s\0%s" % (name, blob) for name in names))
    Copy(store, tmp_path / "copy").reset(tree)
    assert os.listdir(tmp_path / "copy") == ["fine"] and not (tmp_path / "escaped").exists()


def test_a_missing_object_is_an_error_and_not_an_empty_file(project, open_store):
    commit = project.commit({"a": "1", "b": "2"})
    blob = project.git("rev-parse", "HEAD:a")
    (project.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    store = open_store()
    with pytest.raises(SetupError, match="missing or damaged"):
        store.read(store.tree_of(commit), "a")
    assert store.read(store.tree_of(commit), "b") == b"2"
