import errno
import os

import pytest

from truegreen.errors import UsageError
from truegreen.workspace import apply

LINES = "".join(f"line {number}\n" for number in range(9))


def listing(root):
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if ".git" not in path.parts)


def test_the_users_edits_during_the_run_are_merged(project, open_store):
    project.commit({"a": LINES, "old/x": ""})
    store = open_store()
    start = store.capture()
    end = store.overlay(start, {"a": LINES.replace("line 8", "run").encode(), "old/x": None, "new/y": b""})
    project.write({"a": LINES.replace("line 0", "user")})
    (project.root / "a").chmod(0o750)
    index = (project.root / ".git/index").read_bytes()
    assert apply(store, start, end) == ["a", "new/y", "old/x"]
    assert (project.root / "a").read_text() == LINES.replace("line 0", "user").replace("line 8", "run")
    assert (project.root / "a").stat().st_mode == 0o100750
    assert listing(project.root) == ["a", "new", "new/y"]
    assert (project.root / ".git/index").read_bytes() == index
    assert apply(store, start, end) == []


@pytest.mark.parametrize(
    "meanwhile",
    [
        {"edited": "user"},
        {"edited": None},
        {"deleted": "user"},
        {"x/new": "user"},
        {"x/new/a": ""},
        {"x": ""},
    ],
)
def test_a_conflict_changes_nothing(project, open_store, meanwhile):
    project.write({"a": "1", "edited": "1", "deleted": "1"})
    store = open_store()
    start = store.capture()
    end = store.overlay(start, {"a": b"2", "edited": b"2", "deleted": None, "x/new": b"2"})
    before = project.write(meanwhile).fingerprint()
    with pytest.raises(UsageError, match="conflict"):
        apply(store, start, end)
    assert project.fingerprint() == before


def test_nothing_is_written_through_a_link(project, open_store, tmp_path):
    store = open_store()
    (project.root / "out").symlink_to(tmp_path)
    with pytest.raises(UsageError, match="out/escaped"):
        apply(store, store.empty, store.overlay(store.empty, {"out/escaped": b""}))
    assert not (tmp_path / "escaped").exists()


@pytest.fixture
def reshaped(project, check_out):
    """A run that swaps files with folders, and changes a mode and a link."""
    project.write({"file": "1", "folder/a/b": "1", "script": "1"})
    (project.root / "link").symlink_to("file")
    store, start, copy = check_out()
    copy.reset(store.overlay(start, {"file/a/b": b"2", "folder": b"2", "link": None, "z/new": b""}))
    (copy.directory / "script").chmod(0o755)
    (copy.directory / "link").symlink_to("script")
    return store, start, copy.snapshot()


def test_files_folders_links_and_modes(reshaped):
    store, start, end = reshaped
    apply(store, start, end)
    assert store.capture() == end
    apply(store, end, start)
    assert store.capture() == start


@pytest.mark.parametrize("failing", ["chown", "replace"])
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_fault_at_any_step_leaves_everything_as_it_was(project, reshaped, monkeypatch, failing, fault):
    store, start, end = reshaped
    before, real = (project.fingerprint(), listing(project.root)), getattr(os, failing)
    for step in range(5 if failing == "replace" else 1):
        countdown = iter(range(step, -99, -1))

        def faulty(path, *arguments, countdown=countdown):
            if path.is_relative_to(project.root) and next(countdown) == 0:
                raise fault
            return real(path, *arguments)

        with monkeypatch.context() as patch, pytest.raises((UsageError, KeyboardInterrupt)):
            patch.setattr(os, failing, faulty)
            apply(store, start, end)
        assert (project.fingerprint(), listing(project.root)) == before


def test_converted_line_endings_stay(project, open_store):
    project.commit({"a": b"1\n"})
    project.git("config", "core.autocrlf", "true")
    project.write({"a": b"1\r\n"})
    store = open_store()
    start = store.capture()
    apply(store, start, store.overlay(start, {"a": b"1\n2\n"}))
    assert (project.root / "a").read_bytes() == b"1\r\n2\r\n"


def test_what_a_killed_apply_left_goes_and_the_users_own_files_stay(project, open_store):
    project.commit({"src/a": "1", ".truegreen-0123456789abcdef": "tracked"})
    store = open_store()
    start = store.capture()
    end = store.overlay(start, {"src/a": b"2"})
    project.write({"src/a": "2", "src/.truegreen-aaaaaaaaaaaaaaaa": "2", "src/.truegreen-notes": "mine"})
    assert apply(store, start, end) == []
    assert listing(project.root) == [".truegreen-0123456789abcdef", "src", "src/.truegreen-notes", "src/a"]
