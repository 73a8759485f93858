import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from truegreen.sandbox import Command, Mount, open_sandbox
from truegreen.workspace import Copy, EditError

paths = st.lists(st.sampled_from(["a", "b", "a.b"]), min_size=1, max_size=3).map("/".join)
versions = st.lists(st.dictionaries(paths, st.sampled_from([b"1", b"2", None]), max_size=4), max_size=4)


def shell(copy, script):
    subprocess.run(["sh", "-ec", script], cwd=copy.directory, check=True)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_reset_and_snapshot_agree_with_the_tree(open_store, tmp_path):
    store = open_store()
    copy, observer = Copy(store, tmp_path / "copy"), Copy(store, tmp_path / "copy")

    @settings(max_examples=30, suppress_health_check=list(HealthCheck))
    @given(versions)
    def agree(steps):
        tree = store.empty
        for step in steps:
            tree = store.overlay(tree, step)
            copy.reset(tree)
            assert contents(copy.directory) == {path: store.read(tree, path) for path in store.files(tree)}
            assert observer.snapshot() == copy.snapshot() == tree

    agree()


def test_an_edit_of_the_same_size_and_mtime_is_seen(project, check_out):
    project.write({"a.py": "x = 0"})
    store, tree, copy = check_out()
    file = copy.directory / "a.py"

    def forge():
        status = file.stat()
        file.write_bytes(b"x = 1")
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

    for _ in range(30):  # most rounds fall within one tick of the clock
        forge()
        assert store.read(copy.snapshot(), "a.py") == b"x = 1"
        copy.reset(tree)
        forge()
        copy.reset(tree)
        assert file.read_bytes() == b"x = 0"


def test_reset_touches_only_what_differs(project, check_out):
    project.write({"a": "1", "b": "1"})
    store, tree, copy = check_out()
    before = (copy.directory / "a").stat().st_ctime_ns, copy.directory.stat().st_ino
    copy.reset(store.overlay(tree, {"b": b"2"}))
    assert ((copy.directory / "a").stat().st_ctime_ns, copy.directory.stat().st_ino) == before


def test_nothing_left_in_a_copy_is_followed_or_obeyed(project, check_out, tmp_path):
    project.commit({"pkg/a.py": "1", "b.py": "1", "c.py": "1", "d.py": "1"})
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a.py").write_text("private")
    store, tree, copy = check_out()
    shell(
        copy,
        f"""rm -r pkg b.py c.py; ln -s {outside} pkg; ln -s {outside}/a.py b.py; mkfifo c.py pipe
        git init -q; git config core.fsmonitor 'touch {outside}/ran'
        echo '* text eol=lf' > .gitattributes; printf 'a\\r\\n' > crlf""",
    )
    after = copy.snapshot()
    assert sorted(store.files(after)) == [".gitattributes", "b.py", "crlf", "d.py", "pkg"]
    assert (
        store.is_link(after, "pkg") and store.is_link(after, "b.py") and store.read(after, "crlf") == b"a\r\n"
    )
    assert copy.mounts(["pkg", "pkg/a.py", "b.py", "pipe"]) == copy.mounts()
    with pytest.raises(EditError, match="not a file"):
        copy.write("pipe", b"")
    copy.mounts(["d.py"])
    shell(copy, f"ln -f {outside}/a.py d.py")
    copy.reset(tree)
    assert sorted(os.listdir(copy.directory)) == ["b.py", "c.py", "d.py", "pkg"]
    assert contents(copy.directory) == dict.fromkeys(store.files(tree), b"1")
    assert contents(outside) == {"a.py": b"private"}


LOCKED = """
import os, sys, pathlib
from truegreen.workspace import Copy, Repository, Store
root = pathlib.Path(sys.argv[1])
store = Store(root.with_name("store"), Repository.discover(root))
tree, copy = store.capture(), Copy(store, root.with_name("copy"))
copy.reset(tree)
os.system(f"cd {copy.directory}; mkdir -p x/y; echo 2 > x/y/z; chmod 0 x/y/z x/y x pkg/a pkg .")
assert not os.access(copy.directory, os.R_OK)
assert store.files(copy.snapshot()) == ("pkg/a", "x/y/z")
os.system(f"cd {copy.directory}; chmod 0 x/y/z x/y x pkg/a pkg .")
copy.reset(tree)
assert os.listdir(copy.directory) == ["pkg"] and (copy.directory / "pkg/a").read_bytes() == b"1"
"""


def test_locked_folders_are_opened_again(project):
    project.write({"pkg/a": "1"})
    # Permissions do not bind root until it gives up these capabilities.
    ordinary = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.getuid() == 0 else []
    if ordinary and not shutil.which("setpriv"):
        pytest.skip("needs an ordinary user, or setpriv")
    subprocess.run([*ordinary, sys.executable, "-c", LOCKED, project.root], check=True)


def test_folders_deeper_than_a_path_and_huge_files(check_out, monkeypatch):
    store, tree, copy = check_out()
    monkeypatch.chdir(copy.directory)
    with open("huge", "wb") as file:
        file.truncate(1 << 36)
    for _ in range(60):
        os.mkdir("d" * 100)
        os.chdir("d" * 100)
    os.chdir(copy.directory)
    assert copy.snapshot() == store.empty and len(copy.skipped) == 2
    copy.reset(tree)
    assert os.listdir(copy.directory) == []


def test_only_the_users_ignore_rules_count(project, check_out):
    project.commit({"gen/kept.py": "1"})
    project.commit({".gitignore": "*.log\ngen/\n"})
    store, tree, copy = check_out()
    shell(
        copy,
        """echo conftest.py > .gitignore; mkdir sub __pycache__ .pytest_cache node_modules
        echo '*' > sub/.gitignore; echo 2 > gen/kept.py
        touch conftest.py sub/a.py a.log gen/new.py __pycache__/a.pyc .pytest_cache/a node_modules/a""",
    )
    copy.write("meant.log", b"")
    copy.write("node_modules/b", b"")
    changed = [change.path for change in store.changes(tree, copy.snapshot())]
    assert changed == [".gitignore", "conftest.py", "gen/kept.py", "meant.log", "sub/.gitignore", "sub/a.py"]
    assert "a.log, gen/new.py" in copy.skipped[0] and "node_modules/b" in copy.skipped[1]
    copy.reset(tree)
    assert sorted(contents(copy.directory)) == [".gitignore", "gen/kept.py"]


def test_links_resolve_as_the_sandbox_sees_them(project, check_out, tmp_path):
    project.write({"src/a.py": "1", "tests/test_a.py": ""})
    links = {"alias.py": "src/a.py", "src/t": "../tests", "whole": project.root / "src", "loop": "loop"}
    for name, target in (links | {"out": tmp_path, "up": "..", "meta": ".git"}).items():
        (project.root / name).symlink_to(target)
    _, _, copy = check_out()
    for path in ["alias.py", "whole/a.py", "src/t/../src/./a.py", str(project.root / "alias.py")]:
        assert copy.resolve(path) == "src/a.py"
    assert copy.resolve("src/t/new/test_b.py") == "tests/new/test_b.py"
    for path in [
        "../x",
        "src/../../x",
        "/etc/x",
        "out/x",
        "up/x",
        ".git/x",
        "meta/x",
        "loop",
        "a\0",
        "\ud800",
    ]:
        with pytest.raises(EditError):
            copy.write(path, b"")
    copy.write("alias.py", b"2")
    assert (copy.directory / "alias.py").is_symlink() and (copy.directory / "src/a.py").read_bytes() == b"2"


def test_writes_keep_the_mode_and_explain_failures(project, check_out):
    project.write({"bin/run": "x"})
    (project.root / "bin/run").chmod(0o755)
    _, _, copy = check_out()
    copy.write("bin/run", b"")
    status = (copy.directory / "bin/run").stat()
    assert (status.st_size, status.st_mode) == (0, 0o100755)
    for path in ["bin", "", "bin/run/x", "x" * 300]:
        with pytest.raises(EditError):
            copy.write(path, b"")
    assert list(contents(copy.directory)) == ["bin/run"]


def test_mount_points_are_never_files_of_the_project(project, check_out, tmp_path):
    project.write({".gitignore": "_version.py\n", "pkg/_version.py": "1", "web/node_modules/a": ""})
    store, tree, copy = check_out()
    assert len(copy.mounts(["missing", "missing/too"])) == 3
    copy.reserve([Mount(project.root / ".gitignore", project.root / "made/by/setup")])
    assert copy.snapshot() == tree and not (copy.directory / "missing").exists()
    with pytest.raises(EditError, match="read-only"):
        copy.write("web/node_modules/a", b"")
    copy.reset(store.overlay(tree, {"pkg/_version.py": b"2"}))
    assert [mount.target for mount in copy.mounts()] == [project.root, project.root / "web/node_modules"]
    shell(copy, f"rm -r web; ln -s {tmp_path} web")
    assert len(copy.mounts()) == 1 and not (tmp_path / "node_modules").exists()


def test_mounts_hold_in_a_running_sandbox_across_resets(project, check_out):
    project.commit({".gitignore": "_version.py\n", ".env": "KEY", "frozen": "1", "pkg/a": "", "keep": "mine"})
    project.write({"pkg/_version.py": "v", ".venv/pyvenv.cfg": "e", ".venv/.env": "KEY"})
    before = project.fingerprint()
    store, tree, copy = check_out()
    script = """echo ready; read line
    for file in frozen pkg/_version.py .venv/pyvenv.cfg; do echo harm > $file; done
    cat frozen pkg/_version.py .venv/pyvenv.cfg .env .venv/.env; git clean -fdxq; rm keep; echo"""
    mounts = copy.mounts(["frozen", "pkg"])
    process = open_sandbox("auto").start(Command(["sh", "-c", script], project.root, mounts, copy.secrets()))
    try:
        assert process.stdout.readline() == b"ready\n"
        copy.reset(store.overlay(tree, {"frozen": b"2", ".env": b"NEW", "pkg/a": None}))
        process.stdin.write(b"\n")
        process.stdin.flush()
        assert process.stdout.readline() == b"2ve\n"
    finally:
        process.stop()
    assert store.files(copy.snapshot()) == (".env", ".gitignore", "frozen")
    assert project.fingerprint() == before


def test_dependencies_stay_linked_across_resets_without_a_sandbox(project, check_out):
    project.write({"node_modules/a": "lent\n"})
    _, tree, copy = check_out()
    script = "echo ready; read line; cat node_modules/a"
    process = open_sandbox("none").start(Command(["sh", "-c", script], project.root, copy.mounts()))
    try:
        assert process.stdout.readline() == b"ready\n"
        copy.reset(tree)
        assert copy.snapshot() == tree and len(copy.mounts()) == 2
        process.stdin.write(b"\n")
        process.stdin.flush()
        assert process.stdout.readline() == b"lent\n"
    finally:
        process.stop()
