"""A verdict in a sandbox without mounts rests on the copy, however the project is installed."""

import json
import sys

import pytest

import truegreen
from tests.support.interpreter import make_interpreter
from tests.support.sandboxes import RELOCATED, forbid_namespaces, make_sandbox, require_landlock

SANDBOX = RELOCATED[0]
FINDER = """
import sys
from importlib.util import spec_from_file_location
MAPPING = {{'hooked': '{root}/elsewhere/odd.py'}}
class Finder:
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
sys.meta_path.append(Finder)
"""
TESTS = """
    import os, subprocess, sys
    import pytest
    import hooked, linked, listed

    SUM = "import hooked, linked, listed; print(hooked.value() + linked.value() + listed.value())"

    @pytest.mark.parametrize("file", [__file__], ids=str)
    def test_here(file):
        assert hooked.value() + linked.value() + listed.value() == {0}

    def test_in_children():
        assert int(subprocess.check_output([sys.executable, "-I", "-c", SUM], env={{}})) == {0}
        assert int(subprocess.check_output([".venv/bin/sum"], env={{}})) == {0}
        assert subprocess.check_output(["git", "status", "--porcelain", "--untracked-files=no"]) == b""
"""
MODULES = ("elsewhere/odd.py", "far/linked.py", "deep/down/listed.py")


def version(value):
    return dict.fromkeys(MODULES, f"def value():\n    return {value}\n")


@pytest.fixture
def installed(project):
    """A project that is installed by a .pth file, by a finder and by a link, and has a script."""
    make_sandbox(SANDBOX)
    root = project.root
    project.commit(version(1) | {"tests/test_old.py": "def test_old(): pass", ".gitignore": ".venv"})
    python = make_interpreter(root / ".venv")
    (site,) = root.glob(".venv/lib/*/site-packages")
    (site / "__editable___odd_finder.py").write_text(FINDER.format(root=root))
    (site / "project.pth").write_text(f"{root}/deep/down\nimport __editable___odd_finder\n")
    (site / "linked.py").symlink_to(root / "far/linked.py")
    script = python.with_name("sum")
    script.write_text(f"#!{python}\nimport hooked, linked, listed\n")
    script.write_text(f"{script.read_text()}print(hooked.value() + linked.value() + listed.value())\n")
    script.chmod(0o755)
    return lambda **options: truegreen.verify(
        root, sandbox=SANDBOX, python=str(python), mutation_time=0, **options
    )


def test_each_side_imports_its_own_tree(project, installed):
    project.write(version(2) | {"tests/test_sum.py": TESTS.format(6)})
    before = project.fingerprint()
    receipt = installed()
    assert (receipt.verdict, receipt.sandbox) == ("verified", SANDBOX), receipt.reason
    stored = receipt.model_dump_json()
    assert f"test_here[{project.root}/tests/test_sum.py]" in stored and "another path" in stored
    assert project.fingerprint() == before


@pytest.mark.slow
def test_a_fix_that_is_only_in_the_checkout_does_not_count(project, installed):
    project.commit({"tests/test_sum.py": TESTS.format(6), MODULES[0]: "def value():\n    return 2\n"})
    project.write(version(2))
    assert installed(base="HEAD~1", head="HEAD").verdict == "rejected"


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
@pytest.mark.slow
def test_doctor_offers_landlock_where_namespaces_are_forbidden(project):
    require_landlock()
    project.commit({"test_a.py": "def test_a(): pass"})

    def checks(*options):
        done = project.cli("doctor", "--json", *options, preexec_fn=forbid_namespaces)
        return {check["name"]: check for check in json.loads(done.stdout)}

    refused = checks()["sandbox"]
    assert refused["health"] == "problem" and "--sandbox landlock" in refused["fix"]
    assert checks("--sandbox", "landlock")["baseline"]["health"] == "ok"
