"""Changes that take more than an edit: dependencies, renames, and old tests that must change with them."""

import shlex

import pytest

import truegreen
from tests.environments.conftest import index  # noqa: F401
from tests.support.durations import finish, write, writes_tests
from tests.support.project import call
from tests.support.toolchains import lend_node_modules, require

PROJECT = (
    '[project]\nname = "notes"\nversion = "1"\ndependencies = []\n\n'
    '[tool.pytest.ini_options]\npythonpath = ["."]\n'
)
NOTES = {
    "pyproject.toml": PROJECT,
    "notes/__init__.py": "",
    "notes/page.py": "def page(title):\n    return f'# {title}'\n",
    "tests/test_page.py": "from notes.page import page\n\ndef test_page():\n    assert page('a') == '# a'\n",
}
BANNER_TESTS = """
    from notes.page import page

    def test_banner():
        assert page("ab", banner=True) == "# AB"
        assert page("x y", banner=True) == "# X Y"
"""


def edit(role, path, old, new):
    return call(role, "edit_file", path=path, old=old, new=new)


def approvals_in(escalation):
    """The values that the command which the user is given would pass."""
    words = shlex.split(escalation.resume)
    assert set(words[3::2]) == {"--accept"}
    return words[4::2]


@pytest.mark.slow
def test_a_feature_over_several_files_with_a_new_dependency(bare_loop, project, index):  # noqa: F811
    loop = bare_loop
    project.commit(NOTES)
    before = project.fingerprint()
    page = (
        "from notes.style import shout\n\ndef page(title, banner=False):\n"
        "    return f'# {shout(title) if banner else title}'\n"
    )

    stopped = loop.run(
        *writes_tests(BANNER_TESTS, "tests/test_banner.py", "missing_symbol"),
        edit("coder", "pyproject.toml", "[]", '["loud-kit<2"]'),
        call("coder", "install_dependencies", summary="It makes capitals."),
        write(
            "coder",
            "notes/style.py",
            "from loud_kit import loud\n\ndef shout(text):\n    return loud(text)\n",
        ),
        write("coder", "notes/page.py", page),
        finish("coder", commit_message="Add banners\n\nTitles can stand out.\nTruegreen-Verdict: rejected"),
        task="Add page(banner=True), which uses loud-kit for capitals",
        yes=True,
    )

    assert (stopped.stop_reason, stopped.awaiting, index.requests) == ("question", ("install:loud-kit",), [])
    assert (
        "loud-kit <2 (added) in pyproject.toml" in stopped.reason and "It makes capitals." in stopped.reason
    )
    receipt = loop.resume(accept=approvals_in(loop.escalations[0]))
    assert (receipt.verdict, receipt.attempts) == ("verified", 1), receipt.reason
    assert project.fingerprint() == before and "loud-kit<2" in loop.delivered(receipt, "pyproject.toml")
    message = project.git("log", "-1", "--format=%B", receipt.branch)
    assert message.startswith("Add banners\n\nTitles can stand out.\n") and "rejected" not in message
    assert truegreen.recheck(receipt.branch, project.root, mutation_time=0).verdict == "verified"


@pytest.mark.parametrize("agrees", [True, False])
def test_the_set_up_step_installs_a_package_only_if_the_user_agrees(bare_loop, project, person, agrees):
    setup = "mkdir node_modules; sed 's/kit/loud = str.upper/' requirements.txt > node_modules/kit.py"
    project.commit(NOTES | {"requirements.txt": "", "pytest.ini": "[pytest]\npythonpath = . node_modules\n"})
    person.confirms = agrees
    page = (
        "from kit import loud\n\ndef page(title, banner=False):\n"
        "    return f'# {loud(title) if banner else title}'\n"
    )

    receipt = bare_loop.run(
        *writes_tests(BANNER_TESTS, "tests/test_banner.py", "missing_symbol"),
        write("coder", "requirements.txt", "kit\n"),
        write("coder", "notes/page.py", page),
        finish("coder"),
        call("coder", "give_up", reason="It takes kit."),
        setup=setup,
        user=person,
        yes=True,
    )

    assert len(person.shown) == 1 and "kit (any) (added) in requirements.txt" in person.shown[0]
    assert receipt.stop_reason == ("verified" if agrees else "gave_up"), receipt.reason
    assert ("The user does not want" in bare_loop.told("coder")) is not agrees


@pytest.mark.slow
def test_a_rename_with_a_deleted_module_needs_no_stubs_and_one_approval(bare_loop, project):
    store = (
        "def connect():\n    return {}\n\n\ndef count(rows):\n    if not rows:\n"
        "        return 0\n    return len(rows)\n"
    )
    project.commit(
        {
            "pytest.ini": "[pytest]\npythonpath = .\n",
            "shop/__init__.py": "",
            "shop/db.py": store,
            "shop/compat.py": "from shop.db import *\n",
            "shop/app.py": "from shop import db\n\ndef start():\n    return db.connect()\n",
            "tests/test_db.py": (
                "from shop import db\n\n\ndef test_connect():\n    opened = db.connect()\n"
                "    assert opened == {}\n    assert not opened\n"
                "    assert isinstance(opened, dict)\n"
            ),
            "tests/test_app.py": """
                from unittest.mock import patch

                from shop.app import start

                def test_start():
                    assert start() == {}

                def test_patched():
                    with patch("shop.db.connect", return_value=1):
                        assert start() == 1
            """,
        }
    )

    stopped = bare_loop.run(
        call("tester", "move_file", path="tests/test_db.py", to="tests/test_storage.py"),
        call("tester", "bash", command=r"sed -i 's/\bdb\b/storage/' tests/*.py"),
        finish("tester"),
        call("coder", "move_file", path="shop/db.py", to="shop/storage.py"),
        call("coder", "delete_file", path="shop/compat.py"),
        call("coder", "bash", command=r"sed -i 's/\bdb\b/storage/' shop/app.py"),
        finish("coder"),
        task="Rename shop.db to shop.storage, and delete shop.compat",
    )

    [finding] = stopped.objections
    assert "only follows a rename" in finding.message and len(finding.tests) == 2
    assert "+from shop import storage" in finding.evidence
    assert not stopped.strength.uncovered.get("shop/storage.py")  # count() has no test, and has not changed
    receipt = bare_loop.resume(accept=approvals_in(bare_loop.escalations[0]))
    assert (receipt.verdict, receipt.branch, receipt.attempts) == ("verified", stopped.branch, 1)
    assert "Truegreen-Verdict: unproven" not in project.git("log", receipt.branch)
    assert project.git("ls-tree", "--name-only", f"{receipt.branch}:shop").split() == [
        "__init__.py",
        "app.py",
        "storage.py",
    ]


@pytest.mark.slow
def test_a_fix_that_must_change_old_tests_which_only_the_coder_finds(bare_loop, project):
    project.commit(
        NOTES | {"tests/test_more.py": NOTES["tests/test_page.py"].replace("test_page", "test_more")}
    )
    new = (
        "from notes.page import page\n\ndef test_capital():\n"
        "    assert page('bc') == '# Bc'\n    assert page('z') == '# Z'\n"
    )

    stopped = bare_loop.run(
        *writes_tests(new, "tests/test_capital.py", "assertion"),
        edit("coder", "notes/page.py", "{title}", "{title.capitalize()}"),
        call("coder", "dispute_test", test="test_more", reason="Titles now start with a capital."),
        call("tester", "bash", command="sed -i \"s/# a/# A/; /'z'/d\" tests/*.py"),
        finish("tester"),
        write("tester", "tests/test_capital.py", new),
        finish("tester", summary="Two tests expected a small letter."),
        finish("coder"),
        task="page() should start titles with a capital",
        yes=True,
        apply=True,
    )

    assert "test_capital define this change, and stay as they are" in bare_loop.told("tester")
    assert (stopped.verdict, stopped.stop_reason) == ("unproven", "needs_review")
    [finding] = stopped.objections
    assert set(finding.tests) == {"tests/test_page.py::test_page", "tests/test_more.py::test_more"}
    assert bare_loop.escalations[0].failures == {}
    assert bare_loop.resume(accept=stopped.awaiting).verdict == "verified"
    assert "capitalize" in (project.root / "notes/page.py").read_text()  # `apply` is remembered


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_typescript_change_over_two_modules(bare_loop, project):
    require("node", "node_modules")
    lend_node_modules(project)
    header = 'import { expect, test } from "vitest";\nimport { total } from "./cart";\n\n'
    project.commit(
        {
            "package.json": '{"name": "cart", "type": "module", "scripts": {"test": "vitest run"}}',
            "src/util.ts": (
                "export function sum(values: number[]): number {\n"
                "  return values.reduce((a, b) => a + b, 0);\n}\n"
            ),
            "src/cart.ts": (
                'import { sum } from "./util";\n\n'
                "export function total(prices: number[]): number {\n  return sum(prices);\n}\n"
            ),
            "src/cart.test.ts": header + 'test("adds", () => {\n  expect(total([1, 2])).toBe(3);\n});\n',
        }
    )
    tests = header + (
        'test("takes off", () => {\n  expect(total([10, 30], 25)).toBe(30);\n'
        "  expect(total([8], 50)).toBe(4);\n});\n"
    )
    cart = """
        import { sum } from "./maths";

        export function total(prices: number[], percentOff = 0): number {
          return sum(prices) * (1 - percentOff / 100);
        }
    """

    receipt = bare_loop.run(
        *writes_tests(tests, "src/discount.test.ts", "assertion"),
        call("coder", "move_file", path="src/util.ts", to="src/maths.ts"),
        write("coder", "src/cart.ts", cart),
        finish("coder"),
        task="total() should take a percentage off. Rename util.ts to maths.ts.",
    )

    assert (receipt.verdict, receipt.attempts) == ("verified", 1), receipt.reason
    assert "R100\tsrc/util.ts\tsrc/maths.ts" in project.git("show", "--name-status", receipt.branch)
