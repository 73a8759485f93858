"""What holds under every JavaScript runner, whether the script names it or a wrapper starts it."""

import json

import pytest

from tests.support.cases import further
from tests.support.toolchains import changed, lend_node_modules, outcomes, require
from tests.support.verdicts import outcome
from truegreen.languages.results import Cause, TestRequest

pytestmark = pytest.mark.slow

PLAIN = 'test("%s", () => { assert.equal(%s, %s); });\n'
ASSERT = 'import assert from "node:assert";\n'
# The script, the head of a test file, and the form of a test.
RUNNERS = {
    "node": ("node --test", ASSERT + 'import test from "node:test";\n', PLAIN),
    "vitest": ("vitest", ASSERT + 'import { test } from "vitest";\n', PLAIN),
    "jest": ("NODE_OPTIONS=--experimental-vm-modules jest", ASSERT, PLAIN),
    "mocha": ("mocha -u tdd", ASSERT, PLAIN),
    "ava": ("xo && ava", 'import test from "ava";\n', 'test("%s", (t) => { t.is(%s, %s); });\n'),
    "tape": (
        "tape test/*.js",
        'import test from "tape";\n',
        'test("%s", (t) => { t.equal(%s, %s); t.end(); });\n',
    ),
    "tap": ("tap", 'import { test } from "tap";\n', 'test("%s", async (t) => { t.equal(%s, %s); });\n'),
    "uvu": ("uvu test", ASSERT + 'import { test } from "uvu";\n', PLAIN),
    "wrapped": ("sh check.sh", ASSERT, PLAIN),
}


@pytest.fixture(autouse=True)
def toolchain():
    require("node", "node_modules")


def project(runner, *tests):
    script, head, form = RUNNERS[runner]

    def file(*tests):
        ending = "test.run();\n" if runner == "uvu" else ""
        return f'{head}import * as limits from "../limits.js";\n{"".join(form % t for t in tests)}{ending}'

    return {
        "package.json": json.dumps({"type": "module", "scripts": {"test": script}}),
        "check.sh": "set -e\ntsc --noEmit\nmocha -u tdd --bail --reporter dot\n",
        "limits.js": "export const clamp = (n, top) => n;\n",
        "test/a.test.js": file(*tests),
        "test/b.test.js": file(("other", 1, 1)),
    }


@pytest.mark.parametrize("runner", [further(name) if name == "tap" else name for name in RUNNERS])
def test_each_test_has_a_result_of_its_own(bench, runner):
    second = "again" if runner == "ava" else "works"  # AVA refuses a repeated title
    files = project(runner, ("works", "limits.clamp(1, 5)", 1), (second, "limits.clamp(9, 5)", 5))
    failing = "test/a.test.js::" + ("again" if runner == "ava" else "works[2]")
    lend_node_modules(bench.project)
    with bench.start_over(files).suite() as (suite, tree):
        run = suite.run(tree, TestRequest(cover=("limits.js",)))
        one = suite.run(tree, TestRequest(select=(failing,)))
        lacking = suite.run(changed(suite, tree, {"limits.js": None}))
        source = suite.language_for(failing).test_source(tree, failing)
    assert outcomes(run) == {
        # uvu names a failure by its title alone.
        "test/a.test.js::works": "failed" if runner == "uvu" else "passed",
        failing: "failed",
        "test/b.test.js::other": "passed",
    }
    assert run.failures[failing].cause is Cause.ASSERTION
    assert run.coverage["limits.js"].called == {1}
    assert outcomes(one)[failing] == "failed"
    assert "clamp(9, 5)" in source.text
    assert {failure.cause for failure in lacking.load_errors.values()} == {Cause.MISSING_SYMBOL}


@pytest.mark.parametrize("runner", ["node", further("ava"), further("tape"), "uvu"])
def test_a_new_function_on_one_line_is_verified(bench, runner):
    old = ("small", "limits.clamp(1, 5)", 1)
    lend_node_modules(bench.project)
    bench.start_over(project(runner, old))
    files = project(runner, old, ("halves", "limits.half(8)", 4))
    receipt = bench.verify(files | {"limits.js": files["limits.js"] + "export const half = (n) => n / 2;\n"})
    assert outcome(receipt) == ("verified",), receipt.reason


def test_only_code_that_waits_for_a_call_counts_as_called(bench):
    source = """
        export const clamp = (n, top) => n;
        export const unused = (n) => n;
        export class Box {
          static kind = "box";
          size = 5;
        }
        export function pad(
          left = 1,
          right = 2,
        ) {}
        (function () { globalThis.loaded = true; })();
    """
    files = project("node", ("works", "limits.clamp(new limits.Box().size, limits.pad(0))", 5))
    with bench.start_over(files | {"limits.js": source}).suite() as (suite, tree):
        coverage = suite.run(tree, TestRequest(cover=("limits.js",))).coverage["limits.js"]
    assert coverage.called == {1, 5, 9}
    assert coverage.statements - coverage.executed == {8}
