"""Building an environment, from an index on the loopback address."""

import subprocess
from pathlib import Path

import pytest
import uv

import truegreen
from tests.support.interpreter import make_interpreter
from tests.support.toolchains import require
from tests.support.verdicts import findings, outcome
from truegreen.api.testing import run_tests
from truegreen.errors import SetupError, UsageError

PYPROJECT = '[project]\nname = "signs"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = [%s]\n'
SOURCE = """
    import loud_kit


    def title(text):
        return loud_kit.loud(text)


    def clamp(n, top):
        return %s
"""
TESTS = """
    from signs import clamp, title


    def test_title():
        assert title("hi") == "HI"
"""
NEW_TEST = "from signs import clamp\n\n\ndef test_large():\n    assert [clamp(9, 5), clamp(3, 8)] == [5, 3]\n"
BASE = {"pyproject.toml": PYPROJECT % '"loud-kit<2"', "signs.py": SOURCE % "n", "test_signs.py": TESTS}
FIX = {"signs.py": SOURCE % "min(n, top)", "test_clamp.py": NEW_TEST}


def verify(project, questions=None, **options):
    def confirm(_, detail):
        questions.append(detail)
        return True

    return truegreen.verify(
        project.root, confirm=None if questions is None else confirm, mutation_time=0, **options
    )


def test_one_approval_builds_an_environment_that_is_kept(clone, index):
    clone.commit(BASE)
    before = clone.write(FIX).fingerprint()
    with pytest.raises(SetupError, match=r"(?s)loud_kit.*truegreen approve verify"):
        verify(clone)
    assert index.requests == []

    assert clone.cli("approve", "verify", "--yes").returncode == 0
    receipt = verify(clone)
    assert outcome(receipt) == ("verified",), receipt.reason
    assert receipt.environment["dependencies"] == "installed by uv from pyproject.toml"

    index.requests.clear()
    assert outcome(verify(clone)) == ("verified",)
    assert (index.requests, clone.fingerprint()) == ([], before)


@pytest.mark.slow
def test_each_side_of_a_bump_runs_with_its_own_version(clone, index):
    clone.commit(BASE)
    clone.write(FIX | {"pyproject.toml": PYPROJECT % '"loud-kit>=2"'})
    receipt = verify(clone, questions := [])
    assert (outcome(receipt), len(questions)) == (("rejected", "regression"), 1)
    assert "test_title" in receipt.reason
    assert findings(receipt, "dependency-changed")[0].evidence == "loud-kit <2 to >=2"


@pytest.mark.slow
def test_the_lock_fixes_the_versions(clone, index):
    clone.write(BASE)
    lock = [uv.find_uv_bin(), "lock", "--no-config", "--no-cache", "--default-index", index.url]
    subprocess.run(lock, cwd=clone.root, check=True, capture_output=True)
    clone.commit({"pyproject.toml": PYPROJECT % '"loud-kit"'})
    assert outcome(verify(clone.write(FIX), install="always")) == ("verified",)


@pytest.mark.parametrize(
    ("requirement", "named"),
    [("pytest-kind", "plugin: pytest-kind"), ("other @ http://127.0.0.1:1/other.whl", "From a URL: other")],
)
def test_a_new_plugin_or_url_is_never_installed_unasked(clone, index, requirement, named):
    clone.commit(BASE)
    clone.write(FIX | {"pyproject.toml": PYPROJECT % f'"loud-kit<2", "{requirement}"'})
    with pytest.raises(UsageError, match=named):
        verify(clone, install="always")
    assert index.requests == []


@pytest.mark.slow
def test_a_person_can_approve_a_new_plugin_without_a_terminal(clone, index):
    index.publish("pytest-kind", "1", {"kindness.py": ""}, entry_points="[pytest11]\nkind = kindness\n")
    clone.commit(BASE)
    clone.write(FIX | {"pyproject.toml": PYPROJECT % '"loud-kit<2", "pytest-kind"'})
    assert outcome(verify(clone, install="anything")) == ("verified",)


@pytest.mark.slow
def test_a_plugin_under_another_name_goes_to_a_person(clone, index):
    index.publish("kindness", "1", {"kindness.py": ""}, entry_points="[pytest11]\nkind = kindness\n")
    clone.commit(BASE)
    clone.write(FIX | {"pyproject.toml": PYPROJECT % '"loud-kit<2", "kindness"'})
    assert outcome(verify(clone, install="always")) == ("unproven", "new-plugin")
    assert outcome(verify(clone, install="always", accept="pyproject.toml")) == ("verified",)


@pytest.mark.slow
def test_a_test_is_not_red_for_want_of_a_package_that_the_change_adds(clone, index):
    index.publish("extra-kit", "1", {"extra_kit.py": ""})
    clone.commit(BASE)
    passes_anyway = "import extra_kit\n" + NEW_TEST.replace("clamp(9, 5)", "clamp(5, 5)")
    clone.write(
        FIX | {"pyproject.toml": PYPROJECT % '"loud-kit<2", "extra-kit"', "test_clamp.py": passes_anyway}
    )
    receipt = verify(clone, install="always")
    assert (receipt.verdict, receipt.tests.targets) == ("unproven", ())


@pytest.mark.slow
def test_the_old_source_gets_both_packages_when_one_replaces_another(clone, index):
    index.publish("new-kit", "1", {"new_kit.py": "loud = str.upper\n"})
    clone.commit(BASE)
    swap = {
        "pyproject.toml": PYPROJECT % '"new-kit"',
        "signs.py": FIX["signs.py"].replace("loud_kit", "new_kit"),
        "test_clamp.py": "import new_kit\n"
        + NEW_TEST
        + "\n\ndef test_small():\n    assert clamp(1, 5) == 1\n",
    }
    receipt = verify(clone.write(swap), install="always")
    assert (receipt.verdict, receipt.tests.targets) == ("verified", ("test_clamp.py::test_large",))


@pytest.mark.slow
def test_a_test_is_not_red_for_want_of_a_package_that_the_old_ones_exclude(clone, index):
    index.publish("new-kit", "1", {"new_kit.py": "loud = str.upper\n"}, ["loud-kit>=2"])
    clone.commit(BASE)
    swap = {
        "pyproject.toml": PYPROJECT % '"new-kit"',
        "signs.py": FIX["signs.py"].replace("loud_kit", "new_kit"),
        "test_clamp.py": "import new_kit\n" + NEW_TEST.replace("clamp(9, 5)", "clamp(5, 5)"),
    }
    assert outcome(verify(clone.write(swap), install="always")) == ("unproven", "red-only-here")


def make_own_environment(project, index, *packages):
    python = make_interpreter(project.root / ".venv")
    install = [uv.find_uv_bin(), "pip", "install", "--no-config", "--no-cache", "--python", python]
    subprocess.run([*install, "--default-index", index.url, *packages], check=True, capture_output=True)


@pytest.mark.slow
def test_a_test_is_not_red_for_want_of_a_package_that_only_the_user_has(clone, index):
    index.publish("extra-kit", "1", {"extra_kit.py": ""})
    index.publish("loud-kit", "1.1", {"loud_kit.py": "loud = str.upper\n"})
    make_own_environment(clone, index, "loud-kit==1.1", "extra-kit")
    clone.commit(BASE | {".gitignore": ".venv\n", "pyproject.toml": PYPROJECT % '"loud-kit==1.0"'})
    passes_anyway = NEW_TEST.replace("clamp(9, 5)", "clamp(5, 5)") + "    import extra_kit\n"
    clone.write(FIX | {"pyproject.toml": PYPROJECT % '"loud-kit==1.1"', "test_clamp.py": passes_anyway})
    receipt = verify(clone, install="always")
    assert receipt.verdict == "unproven", receipt.reason
    assert "not in your environment" in receipt.model_dump_json()


@pytest.mark.slow
def test_old_tests_meet_the_new_packages_when_test_dependencies_change_too(clone, index):
    tox = "[testenv]\ndeps = iniconfig%s\ncommands = pytest\n"
    source = "import loud_kit\n\nWAYS = [name for name in dir(loud_kit) if 'loud' in name]\n"
    test = "from signs import WAYS\n\n\ndef test_ways():\n    assert WAYS == [%r]\n"
    clone.commit(BASE | {"tox.ini": tox % "", "signs.py": source, "test_signs.py": test % "loud"})
    bump = {"pyproject.toml": PYPROJECT % '"loud-kit>=2"', "tox.ini": tox % ">1"}
    receipt = verify(clone.write(bump | {"test_signs.py": test % "louder"}), install="always")
    assert receipt.verdict == "unproven", receipt.reason
    assert "test_ways" in receipt.reason


def test_a_constraint_counts_and_an_optional_package_is_named_as_untested(clone, index):
    make_own_environment(clone, index, "loud-kit==1")
    more = '[project.optional-dependencies]\ndocs = ["pages%s"]\n[tool.uv]\nconstraint-dependencies = [%s]\n'
    clone.commit(
        BASE | {".gitignore": ".venv\n", "pyproject.toml": PYPROJECT % '"loud-kit"' + more % ("", "")}
    )
    clone.write({"pyproject.toml": PYPROJECT % '"loud-kit"' + more % (">2", '"loud-kit>=2"')})
    receipt = verify(clone, install="never")
    assert outcome(receipt) == ("unproven", "dependency-not-installed")
    assert findings(receipt, "dependency-not-tested")[0].evidence == "pages"


@pytest.mark.slow
def test_a_pytest_that_is_too_old_is_replaced_and_no_sandbox_is_needed(clone, index):
    index.publish("pytest", "6.2", {"pytest/__init__.py": "raise SystemExit"}, ["pluggy"])
    clone.commit(BASE | {"requirements-test.txt": "pytest==6.2"})
    before = clone.fingerprint()
    outcomes = run_tests(clone.root, install="always", sandbox="none", outcomes=True).outcomes
    assert (outcomes, clone.fingerprint()) == ({"test_signs.py::test_title": "passed"}, before)


def test_the_set_up_step_gets_each_declaration_but_no_command_of_the_change(clone, index, monkeypatch):
    monkeypatch.setenv("UV_INDEX_MINE_PASSWORD", "hunter2")
    clone.commit(BASE | {"requirements/base.txt": "loud-kit==1"})
    script = '[tool.pdm.scripts]\npre_install = "fetch-more"\n'
    clone.write({"requirements/base.txt": "loud-kit==2", "pyproject.toml": BASE["pyproject.toml"] + script})
    with pytest.raises(SetupError, match="loud-kit==2") as raised:
        verify(
            clone, setup="cat requirements/base.txt pyproject.toml; printenv UV_INDEX_MINE_PASSWORD; false"
        )
    assert [word in str(raised.value) for word in ("[hidden]", "hunter2", "fetch-more")] == [
        True,
        False,
        False,
    ]


@pytest.mark.slow
def test_the_users_environment_is_used_where_it_fits_and_never_written(clone, index):
    make_own_environment(clone, index, "loud-kit==1")
    clone.commit(BASE | {".gitignore": ".venv\n"})
    loosened = verify(clone.write(FIX | {"pyproject.toml": PYPROJECT % '"loud-kit<3"'}), questions := [])
    assert (outcome(loosened), questions) == (("verified",), [])

    before = clone.write({"pyproject.toml": PYPROJECT % '"loud-kit>=2"'}).fingerprint()
    assert outcome(verify(clone)) == ("unproven", "dependency-not-installed")
    assert outcome(verify(clone, questions)) == ("rejected", "regression")
    assert clone.fingerprint() == before


def test_an_install_that_fails_shows_why_without_the_password(clone, index, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//me:hunter2@"))
    clone.commit(BASE | {"pyproject.toml": PYPROJECT % '"absent-kit"'})
    with pytest.raises(SetupError, match="absent-kit") as raised:
        verify(clone.write(FIX), install="always")
    assert "hunter2" not in str(raised.value)


@pytest.mark.slow
def test_the_set_up_step_gets_the_users_index_and_tests_do_not(clone, index, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(uv.find_uv_bin()).parent), prepend=":")
    unseen = "\n\n    def test_unseen():\n        assert 'PIP_INDEX_URL' not in __import__('os').environ\n"
    clone.commit(BASE | {"test_signs.py": TESTS + unseen})
    receipt = verify(clone.write(FIX), setup="uv venv && uv pip install -r pyproject.toml pytest")
    assert (outcome(receipt), receipt.tests.counts) == (("verified",), {"passed": 3})


@pytest.mark.slow
def test_a_bump_below_another_node_package_is_not_taken_for_installed(project):
    require("node")
    lock = "lockfileVersion: '9.0'\npackages:\n\n  kit@%s:\n    resolution: {}\n"
    files = {"package.json": '{"scripts": {"test": "node --test"}}', ".gitignore": "node_modules\n"}
    test = 'require("node:test")("sum", () => require("assert").equal(1 + 1, 2));'
    project.commit(files | {"a.test.js": test, "pnpm-lock.yaml": lock % "1.0.0"})
    project.write({"node_modules/.pnpm/lock.yaml": lock % "1.0.0", "pnpm-lock.yaml": lock % "2.0.0"})
    assert outcome(verify(project, install="never")) == ("unproven", "dependency-not-installed")


@pytest.mark.slow
def test_a_plug_and_play_install_speaks_for_one_side_only(project):
    require("node")
    lock, installed = '"kit@npm:*":\n  version: %s\n', 'exports.packages = [["kit", "npm:%s"]];'
    tests = """
        const test = require("node:test"), { equal } = require("assert");
        test("sum", () => equal(1 + 1, 2));
        test("kit", () => equal(require("./.pnp.cjs").packages[0][1], "npm:1.0.0"));
    """
    files = {"package.json": '{"scripts": {"test": "node --test"}}', ".gitignore": ".pnp.*\n"}
    project.commit(files | {"a.test.js": tests, "yarn.lock": lock % "1.0.0"})
    project.write({".pnp.cjs": installed % "1.0.0", "yarn.lock": lock % "2.0.0"})
    assert outcome(verify(project, install="always")) == ("unproven", "dependency-not-installed")
    project.write({".pnp.cjs": installed % "2.0.0"})
    assert outcome(verify(project, install="always")) == ("unproven", "old-failure")


def test_edits_to_ci_files_and_checks_are_listed(project):
    project.commit({"a.py": "", "test_a.py": "def test_a():\n    assert True\n"})
    project.write({".github/workflows/ci.yml": "on: push\n", "truegreen.toml": "[checks]\n"})
    receipt = verify(project)
    assert findings(receipt, "ci-edited")[0].evidence == ".github/workflows/ci.yml"
    assert findings(receipt, "checks-edited")[0].evidence == "truegreen.toml"


@pytest.mark.slow
def test_an_index_on_disk_may_link_to_files_beside_it(clone, index, tmp_path, monkeypatch):
    wheel = "files/loud_kit-1.0-py3-none-any.whl"
    (page := tmp_path / "mirror/simple/loud-kit/index.html").parent.mkdir(parents=True)
    page.write_text(f'<a href="../../{wheel}">{Path(wheel).name}</a>')
    (index.folder / "loud-kit").rename(tmp_path / "mirror/files")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", page.parents[1].as_uri())
    clone.commit(BASE)
    assert run_tests(clone.root, install="always", outcomes=True).outcomes == {
        "test_signs.py::test_title": "passed"
    }
