"""Verdicts that depend on telling source from harness, and code from what needs no test."""

import pytest

from tests.support.verdicts import findings, outcome

SCALE = "def portions(grams, each):\n    return grams // each\n"
ROUNDED_UP = SCALE.replace("grams // each", "-(-grams // each)")
IMPORT = "from kitchen.scale import portions\n"
EVEN = IMPORT + "def test_even():\n    assert portions(600, 200) == 3\n"
REST = IMPORT + "def test_rest():\n    assert portions(650, 200) == 4\n    assert portions(10, 75) == 1\n"
KITCHEN = {"pytest.ini": "[pytest]\n", "kitchen/__init__.py": "", "kitchen/scale.py": SCALE}


def test_a_package_that_is_the_test_path_is_code_and_a_reworded_comment_is_not(project, verify):
    spare = "\n\ndef spare(n):\n    return n + 7  # a %s\n"
    project.commit(
        KITCHEN
        | {
            "pytest.ini": "[pytest]\ntestpaths = kitchen\n",
            "kitchen/scale.py": SCALE + spare % "weak",
            "kitchen/tests/test_even.py": EVEN,
            "kitchen/tests/test_again.py": EVEN,
            "short.py": IMPORT,
        }
    )
    project.write({"kitchen/scale.py": ROUNDED_UP + spare % "week"})
    assert outcome(verify()) == ("unproven", "no-red")
    project.write({"kitchen/tests/test_rest.py": REST})
    receipt = verify()
    assert outcome(receipt) == ("verified",)
    assert receipt.tests.targets == ("kitchen/tests/test_rest.py::test_rest",)
    assert [finding.message for finding in receipt.findings if finding.line == 6] == []


def test_types_tools_and_metadata_need_no_test_but_an_entry_point_does(project, verify):
    manifest = "[project]\nname = 'kitchen'\nversion = '1'\n"
    project.commit(
        KITCHEN
        | {"test_even.py": EVEN, "pyproject.toml": manifest, "tox.ini": "[tox]\nenvlist = py38,py311\n"}
    )
    project.write(
        {
            "kitchen/scale.py": SCALE.replace("(grams, each)", "(grams: int, each: int) -> int"),
            "tox.ini": "[tox]\nenvlist = py311\n",
            "pyproject.toml": manifest + "keywords = ['food']\n[tool.ruff]\nline-length = 99\n",
            ".github/workflows/ci.yml": "on: push\n",
            "changelog.d/12.feature": "Typed.\n",
        }
    )
    assert outcome(verify()) == ("verified",)
    project.write({"pyproject.toml": manifest + "[project.scripts]\nweigh = 'kitchen.scale:portions'\n"})
    assert outcome(verify()) == ("unproven", "no-red")


@pytest.mark.slow
def test_a_shipped_helper_gets_the_checks_of_source_and_of_harness(project, verify):
    helper = "def same(a, b):\n    assert a == b\n"
    old_test = IMPORT + "from kitchen.testing import same\ndef test_old():\n    same(portions(250, 100), 2)\n"
    project.commit(KITCHEN | {"kitchen/testing.py": helper, "test_old.py": old_test})
    project.write({"kitchen/testing.py": helper.replace("a == b", "abs(a - b) < 2")})
    assert outcome(verify()) == ("unproven", "no-red")
    project.write({"kitchen/scale.py": ROUNDED_UP, "test_rest.py": REST})
    receipt = verify()
    assert outcome(receipt) == ("unproven", "old-test-changed")
    assert "abs(a - b)" in findings(receipt, "old-test-changed")[0].evidence
    assert outcome(verify(accept=["kitchen/testing.py"])) == ("verified",)


@pytest.mark.slow
def test_data_outside_the_tests_can_add_a_case_and_cannot_rewrite_one_unseen(project, verify):
    table = IMPORT + (
        "import json, pytest\n"
        "@pytest.mark.parametrize('grams, each, count', json.load(open('samples/portions.json')))\n"
        "def test_table(grams, each, count):\n    assert portions(grams, each) == count\n"
    )
    project.commit(KITCHEN | {"test_table.py": table, "samples/portions.json": "[[600, 200, 3]]"})
    added = "[[600, 200, 3], [650, 200, 4], [10, 75, 1]]"
    project.write({"kitchen/scale.py": ROUNDED_UP, "samples/portions.json": added})
    assert outcome(verify()) == ("verified",)
    broken = SCALE.replace("// each", "// each + 1")
    project.write({"kitchen/scale.py": broken, "samples/portions.json": added.replace("3]", "4]")})
    assert outcome(verify()) == ("unproven", "old-test-changed")


def test_a_failing_test_is_not_fixed_by_an_edit_to_what_it_expects(project, verify):
    test = IMPORT + "def test_rest():\n    assert portions(650, 200) == int(open('samples/count').read())\n"
    project.commit(KITCHEN | {"test_rest.py": test, "test_even.py": EVEN, "samples/count": "4"})
    project.write({"samples/count": "3"})
    assert outcome(verify()) == ("unproven", "old-test-changed")


@pytest.mark.slow
def test_an_edit_to_a_shipped_module_with_tests_needs_a_true_red(project, verify):
    shipped = "def slug(text):\n    return text.lower()\n\n\ndef test_a():\n    assert slug('A') == 'a'\n"
    project.commit({"shop/__init__.py": "", "shop/test_utils.py": shipped})
    edited = "import string\n" + shipped.replace("lower()", "lower().strip()")
    test = "\n\ndef test_b():\n    assert slug(string.ascii_uppercase + %r) == string.ascii_lowercase\n"
    project.write({"shop/test_utils.py": edited + test % ""})
    assert outcome(verify()) == ("unproven", "no-red")
    project.write({"shop/test_utils.py": edited + test % " "})
    assert outcome(verify()) == ("verified",)
