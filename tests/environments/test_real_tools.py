"""Fresh clones, with packages from the user's real index."""

import json
import subprocess

import pytest
import uv

import truegreen
from tests.support.cases import further
from tests.support.project import call
from tests.support.toolchains import require
from tests.support.verdicts import findings, outcome

pytestmark = pytest.mark.slow

EXTENSION = """
    #include <Python.h>
    static PyObject *half(PyObject *self, PyObject *n) { return PyLong_FromLong(%s); }
    static PyMethodDef methods[] = {{"half", half, METH_O, ""}, {NULL}};
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", NULL, -1, methods};
    PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
"""
SETUP = """
    from setuptools import Extension, setup

    extension = Extension("halves._fast", ["halves/_fast.c"], optional=True)
    setup(name="halves", version="1", packages=["halves"], ext_modules=[extension])
"""
HALF = "from halves._fast import half\n\n\ndef test_%s():\n    assert half(%d) == %d\n"


def verify(project, **options):
    return truegreen.verify(project.root, **{"install": "always", "mutation_time": 0} | options)


def test_a_compiled_extension_is_built_for_each_side(clone):
    require("cc")
    source = {"halves/_fast.c": EXTENSION % "PyLong_AsLong(n) / 2", "halves/__init__.py": ""}
    clone.commit(source | {"setup.py": SETUP, "test_even.py": HALF % ("even", 8, 4)})
    clone.write(
        {"test_odd.py": HALF % ("odd", 7, 4), "halves/_fast.c": EXTENSION % "(PyLong_AsLong(n) + 1) / 2"}
    )
    clone.write({"stress.py": "from halves._fast import half\n\nprint(half(10**9))\n"})  # no test runs it
    assert outcome(verify(clone)) == ("verified",)
    clone.write({"halves/_fast.c": EXTENSION % "PyLong_AsLong(n) - 3"})
    assert outcome(verify(clone)) == ("rejected", "regression")


def test_c_that_no_extension_is_made_from_is_unproven(clone):
    require("cc")
    source = {"halves/_fast.c": EXTENSION % "PyLong_AsLong(n) / 2", "halves/__init__.py": "TWO = 1\n"}
    clone.commit(source | {"setup.py": SETUP, "test_even.py": HALF % ("even", 8, 4), "win.c": "int a = 1;\n"})
    test = "import halves\n\n\ndef test_two():\n    assert halves.TWO == 2\n"
    clone.write({"halves/__init__.py": "TWO = 2\n", "test_two.py": test, "win.c": "int a = 2;\n"})
    assert outcome(verify(clone)) == ("unproven", "not-compiled")


def test_compiled_code_that_cannot_be_rebuilt_is_unproven(project):
    test = (
        "from limits import clamp\n\n\ndef test_large():\n    assert [clamp(9, 5), clamp(3, 8)] == [5, 3]\n"
    )
    project.commit({"limits.py": "def clamp(n, top):\n    return n\n", "fast.c": "int one = 1;\n"})
    project.write({"limits.py": "def clamp(n, top):\n    return min(n, top)\n", "fast.c": "int one = 2;\n"})
    receipt = verify(project.write({"test_limits.py": test}))
    assert outcome(receipt) == ("unproven", "not-rebuilt")
    assert "fast.c" in receipt.reason


def test_an_edit_to_a_build_file_is_unproven_if_the_extension_cannot_be_rebuilt(project):
    files = {"fast.c": "not C\n", "test_a.py": "def test_a():\n    assert int('1') == 1\n"}
    setup = "from setuptools import *\nsetup(name='a', ext_modules=[Extension('fast', ['fast.c'], %s)])\n"
    project.commit(files | {"setup.py": setup % ""})
    receipt = verify(project.write({"setup.py": setup % "define_macros=[('N', '2')]"}), install="never")
    assert ["setup.py" in found.message for found in receipt.objections if found.code == "not-rebuilt"] == [
        True
    ]


def test_a_run_in_a_fresh_clone_of_a_uv_project_needs_only_the_approval(clone):
    pyproject = """
        [project]
        name = "signs"
        dynamic = ["version"]
        requires-python = ">=3.10"
        dependencies = ["inflection"]
        scripts = {signs = "signs:main"}

        [dependency-groups]
        dev = ["pytest"]

        [build-system]
        requires = ["hatchling", "hatch-vcs"]
        build-backend = "hatchling.build"

        [tool.hatch]
        version.source = "vcs"
        build.hooks.vcs.version-file = "src/signs/_version.py"
    """
    source = """
        import inflection

        from signs._version import version


        def main():
            print(version)


        def count(n, noun):
            return f"{n} {inflection.pluralize(noun)}"
    """
    installed = """
        import subprocess
        from importlib.metadata import version


        def test_the_project_is_installed():
            assert subprocess.check_output(["signs"], text=True).strip() == version("signs") == "1.2"
    """
    files = {
        "pyproject.toml": pyproject,
        "src/signs/__init__.py": source,
        "tests/test_installed.py": installed,
    }
    clone.commit(files | {".gitignore": "_version.py\n"})
    subprocess.run([uv.find_uv_bin(), "lock"], cwd=clone.root, check=True, capture_output=True)
    clone.commit()
    clone.git("clean", "-xdf")
    clone.git("tag", "v1.2")
    test = """from signs import count


def test_one():
    assert [count(1, "ox"), count(2, "ox")] == ["1 ox", "2 oxen"]
"""
    model = clone.replay(
        call("tester", "write_file", path="tests/test_count.py", content=test),
        call(
            "tester", "finish", predictions=[{"test": "tests/test_count.py", "fails_with": "AssertionError"}]
        ),
        call(
            "coder",
            "edit_file",
            path="src/signs/__init__.py",
            old="inflection.pluralize(noun)",
            new="noun if abs(n) == 1 else inflection.pluralize(noun)",
        ),
        call("coder", "finish", summary="Keep the singular for one."),
    )
    assert clone.cli("approve", "--yes").returncode == 0
    done = clone.cli(
        "run",
        "count(1, noun) should keep the singular",
        "--model",
        model,
        "--rigor",
        "quick",
        "--yes",
        "--json",
    )
    assert done.stdout, done.stderr
    receipt = json.loads(done.stdout)
    assert (receipt["verdict"], receipt["tests"]["counts"]) == ("verified", {"passed": 2}), receipt["reason"]
    assert clone.git("branch", "--list", receipt["branch"])


@pytest.mark.parametrize(
    "manager", ["npm@10.8.2", further("pnpm@9.15.9"), further("yarn@1.22.22"), "yarn@4.9.2"]
)
def test_node_packages_are_installed_for_each_side(clone, manager):
    require("npm")

    def package(version):
        scripts = {"test": "node --test", "postinstall": "exit 1"}
        return json.dumps(
            {"name": "a", "packageManager": manager, "scripts": scripts, "dependencies": {"ms": version}}
        )

    test = 'require("node:test")("weeks", () => require("assert").equal(require("./a.js")("1w"), 604800000));'
    clone.commit(
        {"package.json": package("2.1.3"), "a.js": 'module.exports = require("ms");', "a.test.js": test}
    )
    receipt = verify(clone.write({"package.json": package("2.0.0")}))
    assert outcome(receipt) == ("rejected", "regression"), receipt.reason
    assert findings(receipt, "dependency-changed")[0].evidence == "ms 2.1.3 to 2.0.0"
    assert not (clone.root / "node_modules").exists()


@pytest.mark.parametrize(
    ("version", "script"),
    [
        ("3.5.3", "istanbul cover node_modules/mocha/bin/_mocha --report none -- --bail"),
        further("5.2.0", "mocha"),
        further("9.2.2", "mocha"),
    ],
)
def test_an_old_mocha_with_tests_that_call_done(clone, version, script):
    require("npm")
    test = """
        it("clamps %d", function (done) {
          require("assert").equal(require("../limits")(%d, 5), %d);
          done();
        });
    """
    package = {"scripts": {"test": script}, "devDependencies": {"mocha": version}}
    source = "module.exports = (n, top) => %s;\n"
    files = {"package.json": json.dumps(package), "test/mocha.opts": "--bail\n"}
    clone.commit(files | {"limits.js": source % "n", "test/b.js": test % (1, 1, 1)})
    receipt = verify(clone.write({"limits.js": source % "Math.min(n, top)", "test/a.js": test % (9, 9, 5)}))
    assert (outcome(receipt), receipt.tests.counts) == (("verified",), {"passed": 2}), receipt.reason
