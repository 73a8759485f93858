"""What commands in the sandbox see of the user's checkout: git, secrets, build products and dependencies."""

import hashlib
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from truegreen.languages.base import Toolchain
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import Mount, open_sandbox
from truegreen.sandbox.bubblewrap import Bubblewrap
from truegreen.settings import Settings
from truegreen.workspace import history, products

KEY = "sk-live-4f9Xq27bLm0PzR81"
EVERY_OBJECT = "git cat-file --batch-all-objects --batch"


@pytest.fixture
def open_lab(open_store, home):
    """Gives a lab with the trees of these commits, where None is the working tree."""

    def opened(*commits, guarded=False, **settings):
        store = open_store()
        trees = [store.tree_of(commit) if commit else store.capture() for commit in commits]
        chosen = Settings(home=home, **settings)
        folder = store.objects.directory / "lab"
        checkouts = SandboxedCheckouts(store, open_sandbox(chosen.sandbox), chosen, folder, guarded=guarded)
        return stack.enter_context(closing(checkouts)), *trees

    with ExitStack() as stack:
        yield opened


def shell(checkouts, tree, script, *, network=False, model_origin=None):
    with checkouts.checkout(tree, model_origin=model_origin) as copy:
        command = checkouts.command(copy, Toolchain({}, ""), ["/bin/sh", "-ec", script])
        done = checkouts.sandbox.run(replace(command, network=network or command.network))
    assert done.exit_code == 0, done.output
    return done.output.strip()


def gap_for(checkouts, tree, clue):
    (found,) = [gap for gap in checkouts.gaps(tree) if clue in gap.clues]
    return f"{found.what} {found.remedy}"


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_git_gives_the_same_answers_for_every_tree_and_knows_nothing_later(project, open_lab, sandbox):
    project.commit({"a": "first", "run.bat": "x\n", ".gitattributes": "*.bat eol=crlf"}, "one")
    project.git("tag", "-am", "release", "v1.0")
    base = project.commit({"a": "second"}, "two")
    project.git("tag", "-am", "candidate", "v1.1rc1")
    head = project.commit({"a": "third", "d/new": "added"}, "three")
    project.commit({"a": "future"}, "future")
    project.git("tag", "future")
    project.git("branch", "future-branch")
    project.git("remote", "add", "origin", "https://me:future@example.invalid/r")
    project.write({"a": "future stash"}).git("stash")
    checkouts, before, after = open_lab(base, head, sandbox=sandbox)
    mutant = checkouts.store.overlay(after, {"a": b"mutant"})

    asked = "git describe --dirty; git log --format=%s; git tag; git status -s; git diff HEAD; git branch"
    answers = {shell(checkouts, tree, asked) for tree in (before, after, mutant)}
    assert answers == {"v1.1rc1\ntwo\none\nv1.0\nv1.1rc1\n* main"}
    assert shell(checkouts, after, "git ls-files").split() == [".gitattributes", "a", "d/new", "run.bat"]
    assert shell(checkouts, after, "git show v1.0:a; git fsck --no-dangling; git diff-index HEAD") == "first"
    assert shell(checkouts, after, "echo >> a; git diff --name-only") == "a"
    assert shell(checkouts, before, "git rev-parse HEAD") == base
    everything = shell(checkouts, before, f"{EVERY_OBJECT}; cat .git/config .git/packed-refs")
    assert "second" in everything and not any(word in everything for word in ("future", "third", "mutant"))


def test_what_a_command_does_to_git_reaches_neither_the_user_nor_the_next_run(project, open_lab):
    project.commit({"a": "1"}, "one")
    checkouts, tree = open_lab(None)
    theirs = {path: path.read_bytes() for path in (project.root / ".git").rglob("*") if path.is_file()}
    script = """
        git config core.editor mine; echo 2 > a; git commit -qam two
        git tag mine; git clone -q . /tmp/clone; git -C /tmp/clone log --format=%s
        echo exit > .git/hooks/pre-commit; rm -r .git/refs; ln -s .. .git/refs; ! touch .git/history/x 2>&-
    """
    assert shell(checkouts, tree, script) == "two\none"
    after = "git log --format=%s; git tag; git status -s; ls .git/hooks; ! git config core.editor"
    assert shell(checkouts, tree, after) == "one"
    assert theirs == {
        path: path.read_bytes() for path in (project.root / ".git").rglob("*") if path.is_file()
    }
    with checkouts.checkout(tree) as copy:
        copy.write("a", b"a mutant, written over the tree")
        assert (
            checkouts.sandbox.run(checkouts.command(copy, Toolchain({}, ""), ["git", "status", "-s"])).output
            == ""
        )


def test_a_release_a_long_history_and_a_shallow_clone(project, open_lab, home, monkeypatch):
    monkeypatch.setattr(history, "MAX_WHOLE_COMMITS", 2)
    monkeypatch.setattr(history, "RECENT_COMMITS", 1)
    project.commit({"a": "oldest"})
    project.git("tag", "v1")
    base = [project.commit({"a": text}) for text in "23"][-1]
    project.commit({"a": "4"})
    project.git("tag", "v2")
    checkouts, _, after = open_lab(base, None)
    assert shell(checkouts, after, "git describe --tags; git describe --tags --abbrev=0 HEAD^") == "v2\nv1"
    assert "oldest" not in shell(checkouts, after, EVERY_OBJECT) and "alone" in gap_for(
        checkouts, after, "fatal:"
    )
    assert open_lab(base, None)[0].fingerprint == checkouts.fingerprint
    assert len(os.listdir(home / "cache/history")) == 1

    (project.root / ".git/shallow").write_text(project.git("rev-parse", "HEAD") + "\n")
    project.write({"a": "5"})
    checkouts, _, edited = open_lab("HEAD", None)
    assert shell(checkouts, edited, "git rev-list --count HEAD") == "1"


def test_tracked_secrets_are_for_tests_that_no_model_and_no_network_can_hear(project, open_lab):
    project.commit({"settings.py": f"OLD = '{KEY}'", ".env": f"OLD={KEY}"})
    dotenv = f"COLOUR=blue\nAPI_KEY={KEY}\nTOKEN=dummy-token-1\nDB=postgres://app:hunter2@localhost/app\n"
    project.commit({"settings.py": "assert token == 'dummy-token-1'", ".env": dotenv})
    checkouts, tree = open_lab(None)
    assert shell(checkouts, tree, "cat .env") == dotenv.strip()
    assert checkouts.mask(tree, f"{KEY} blue dummy-token-1") == "[a secret of .env] blue dummy-token-1"
    assert shell(checkouts, tree, "cat .env; ls -A .git", network=True) == ""

    blanked = dotenv.replace(KEY, "xx-xxxx-0x0xx00xxx0xxx00").replace("hunter2", "xxxxxx0").strip()
    for checkouts, tree in (open_lab(None, network=True), open_lab(None, guarded=True)):
        assert shell(checkouts, tree, "cat .env; git status -s") == blanked
        assert KEY not in shell(checkouts, tree, EVERY_OBJECT) and ".env" in gap_for(
            checkouts, tree, "API_KEY"
        )
    edited = checkouts.store.overlay(tree, {"settings.py": b"edited"})
    seen = shell(checkouts, edited, "cat .env; git status -s; git rev-list --count HEAD", model_origin=tree)
    assert seen == "M settings.py\n2"
    with checkouts.checkout(tree) as copy:
        assert copy.snapshot() == tree


def test_build_products_are_copied_but_no_credential_test_or_configuration(project, open_lab, monkeypatch):
    monkeypatch.setattr(products, "MAX_COPIED_FILE_BYTES", 100)
    wanted = {"assets/rates.json": "{}", "dist/a.js": "1", "dist/password.js": "2", "data/big": "x" * 200}
    unwanted = {
        "assets/service.json": f'{{"apiKey": "{KEY}"}}',
        "dist/a.test.js": "",
        "dist/test/any.js": "",
        "dist/server.pem": "",
        "data/conftest.py": "",
        "data/junit.xml": "<testsuite/>",
        "pytest.ini": "",
        "htmlcov/index.html": "",
    }
    ignored = "assets/*.json\ndist\ndata\nnotes.txt\npytest.ini\nhtmlcov"
    project.commit({".gitignore": ignored, "assets/README": "", "app.py": "load('rates', 'dist', 'data')"})
    before = project.write({**wanted, **unwanted, "notes.txt": "mine"}).fingerprint()
    listing = "find . -path ./.git -prune -o -type f -printf '%P\n' | grep -vxF \"$(git ls-files)\""
    checkouts, tree = open_lab(None)
    assert set(shell(checkouts, tree, listing).split()) == {*wanted, "notes.txt"}
    assert shell(checkouts, tree, "test dist/a.js -ot app.py; rm -r dist; wc -c < data/big") == "200"
    assert shell(checkouts, tree, "cat dist/a.js; git status -s") == "1" and project.fingerprint() == before
    assert shell(checkouts, tree, "ls dist; cat assets/rates.json; ! cat data/big 2>&-", network=True) == ""
    assert "secrets" in gap_for(checkouts, tree, "service.json") and "mounts" in gap_for(
        checkouts, tree, "htmlcov"
    )

    checkouts, tree = open_lab(None, guarded=True)
    assert set(shell(checkouts, tree, listing).split()) == set(wanted)
    with checkouts.checkout(tree) as copy:
        (copy.directory / "dist/a.js").write_text("built again")
        assert copy.snapshot() == tree


def test_a_product_of_other_source_is_left_out_on_both_sides(project, open_lab):
    files = {".gitignore": "dist\nrates.json\n*_pb2.py", "package.json": '"dist"', "src/a.ts": "1"}
    base = project.commit({**files, "rates.py": "1", "api.proto": "1"})
    project.write({"dist/index.js": "1", "rates.json": "{}", "api_pb2.py": "1"})
    checkouts, tree = open_lab(None, guarded=True)
    assert shell(checkouts, tree, "ls dist") and shell(
        checkouts, checkouts.store.overlay(tree, {"src/a.ts": b"2"}), "! ls dist"
    )

    project.write({"src/a.ts": "2", "rates.py": "2", "api.proto": "2"})
    for path in ("dist/index.js", "rates.json", "api_pb2.py"):
        os.utime(project.root / path, (1, 1))
    checkouts, *trees = open_lab(base, None)
    assert [
        shell(checkouts, tree, "test ! -e dist; test ! -e api_pb2.py; cat rates.json") for tree in trees
    ] == [
        "{}",
        "{}",
    ]
    assert "another version" in gap_for(checkouts, trees[1], "dist")

    project.write({"dist/index.js": "2"})
    rebuilt, *trees = open_lab(base, None)
    assert [shell(rebuilt, tree, "cat dist/index.js") for tree in trees] == ["2", "2"]
    assert any("the base ran with that build" in gap.what for gap in rebuilt.gaps(trees[1]))
    assert rebuilt.fingerprint != checkouts.fingerprint


@pytest.mark.parametrize("overlays", [True, False])
def test_tools_write_caches_among_the_dependencies(project, open_lab, tmp_path, monkeypatch, overlays):
    if not overlays:
        monkeypatch.setattr(Bubblewrap, "can_overlay", lambda *_: False)
    project.commit({".gitignore": "node_modules\n.venv", "web/a": ""})
    project.write({"node_modules/tool/index.js": "real", ".venv/pyvenv.cfg": "", ".venv/lib/a.py": "real"})
    (tmp_path / "installed/tool").mkdir(parents=True)
    before = project.fingerprint()
    script = """
        cat node_modules/tool/index.js .venv/lib/a.py
        mkdir node_modules/.cache web/node_modules/tool/.vite .venv/.cache
        echo x > node_modules/tool/tsbuildinfo; printf fake > node_modules/tool/index.js
    """
    for _ in range(2):
        checkouts, tree = open_lab(None)
        checkouts.installed.append(Mount(tmp_path / "installed", project.root / "web/node_modules"))
        assert [shell(checkouts, tree, script) for _ in range(2)] == ["realreal"] * 2
        checkouts.close()
    assert project.fingerprint() == before and not os.listdir(tmp_path / "installed/tool")


def test_lfs_contents_and_submodules_of_commits_and_the_gaps_without_them(project, open_lab, tmp_path):
    def pointer(content, stored=True):
        digest = hashlib.sha256(content).hexdigest()
        project.write({f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": content} if stored else {})
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"

    library = type(project)(tmp_path / "library")
    library.commit({"version": "A"})
    project.commit({".gitattributes": "*.bin filter=lfs -text"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "lib")
    base = project.commit({"a.bin": pointer(b"old")})
    type(project)(project.root / "lib").commit({"version": "B"})
    head = project.commit({"a.bin": pointer(b"new"), "b.bin": pointer(b"lost", stored=False)})
    checkouts, before, after = open_lab(base, head)
    script = "cat a.bin lib/version; git status -s; git ls-files lib"
    assert [shell(checkouts, tree, script) for tree in (before, after)] == ["oldAlib", "newBlib"]
    assert checkouts.store.capture() == after
    assert ["b.bin" in repr(checkouts.gaps(tree)) for tree in (before, after)] == [False, True]

    project.git("submodule", "deinit", "--force", "lib")
    assert "git submodule update" in gap_for(*open_lab(None), "lib")
    project.git("rm", "lib")
    assert shell(*open_lab(base), "cat lib/version") == "A"


def test_dropped_variables_are_named_without_their_values(project, open_lab):
    project.commit({"app.py": "env['STORE_URL'], env['PASSED'], env['HOME']", "README.md": "UNUSED"})
    project.write({".env": "FROM_FILE=private"})
    variables = dict.fromkeys(["STORE_URL", "STORE", "PASSED", "HOME", "UNUSED"], "private")
    checkouts, tree = open_lab(None, environment=variables, pass_env=["PASSED"])
    assert [gap.clues for gap in checkouts.gaps(tree) if "variable" in gap.what] == [("STORE_URL",)]
    assert "pass_env" in gap_for(checkouts, tree, "FROM_FILE") and "private" not in repr(checkouts.gaps(tree))


def test_a_sandbox_starts_under_a_python_without_memfd_create():
    code = (
        "import os, truegreen.sandbox as s; vars(os).pop('memfd_create', 0); s.open_sandbox('auto').probe()"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
