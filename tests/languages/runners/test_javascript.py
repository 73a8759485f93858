import json
import shutil

import pytest

from tests.languages.conformance.samples.javascript import NODE, RIGHT, VITEST
from tests.support.toolchains import NODE_MODULES, changed, lend_node_modules, outcomes, require
from tests.support.verdicts import gate, outcome
from truegreen.errors import SetupError
from truegreen.languages.results import Cause, TestRequest

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def toolchain():
    require("node", "node_modules")


def package(script, **more):
    return json.dumps({"type": "module", "scripts": {"test": script}, **more})


def test_a_published_package_needs_no_configuration(bench):
    """Its script is `c8 --100 node --test`, then a type checker that is not installed here."""
    shutil.copytree(NODE_MODULES / "@fastify/error", bench.project.root, dirs_exist_ok=True)
    source = (bench.project.root / "index.js").read_text()
    assert "code = code.toUpperCase()" in source
    bench.project.commit({"index.js": source.replace("code = code.toUpperCase()", "code = code.trim()")})
    test = """
        const { test } = require('node:test')
        const createError = require('..')

        test('the code is in capitals', (t) => {
          t.assert.equal(new (createError('code', 'message'))().code, 'CODE')
        })
    """
    receipt = bench.verify({"index.js": source, "test/capitals.test.js": test})
    assert outcome(receipt) == ("verified",), receipt.reason
    assert receipt.tests.counts["passed"] > 20
    assert receipt.environment["not run"] == "tstyche"


TYPESCRIPT = {
    "package.json": package("vitest --coverage"),
    "vitest.config.ts": """
        import { defineConfig } from "vitest/config";

        export default defineConfig({
          resolve: { alias: { "@": new URL("./src", import.meta.url).pathname } },
          test: { globals: true, bail: 1, setupFiles: ["./src/zone.ts"], coverage: { lines: 100 } },
        });
    """,
    "src/zone.ts": 'process.env.ZONE = "UTC";\n',
    "src/sum.ts": """
        export const sum = <T extends number>(all: T[]): number =>
          all.reduce((a, b) => a - b, 0);
    """,
    "src/sum.test.ts": """
        import { sum } from "@/sum";

        describe("sum", () => {
          test.each([[3, 4, 7], [5, 6, 11]])("adds %i and %i", (a, b, total) => {
            expect(sum([a, b])).toBe(total);
          });
          test("is written down", () => expect(sum([8])).toMatchSnapshot());
          test.fails("is known to fail", () => expect(process.env.ZONE).toBe("CET"));
        });
    """,
    "src/__snapshots__/sum.test.ts.snap": "exports[`sum > is written down 1`] = `8`;\n",
}


def test_a_vitest_typescript_project_needs_no_configuration(bench):
    lend_node_modules(bench.project)
    with bench.start_over(TYPESCRIPT).suite() as (suite, tree):
        run = suite.run(tree)
        assert list(outcomes(run).values()) == ["failed", "failed", "failed", "xfail"]
        failure = run.failures["src/sum.test.ts::sum::adds 3 and 4"]
        assert (failure.cause, failure.expected, failure.actual, failure.line) == (
            Cause.ASSERTION,
            "7",
            "-7",
            5,
        )
        assert suite.kind("src/zone.ts").harness
    receipt = bench.verify({"src/sum.ts": TYPESCRIPT["src/sum.ts"].replace("a - b", "a + b")})
    assert outcome(receipt) == ("verified",), receipt.reason
    assert "3 planted failures" in gate(receipt, "runner").reason


def test_an_updated_snapshot_needs_approval(bench):
    lend_node_modules(bench.project)
    snapshot = "src/__snapshots__/sum.test.ts.snap"
    bench.start_over(TYPESCRIPT)
    bent = {"src/sum.ts": TYPESCRIPT["src/sum.ts"].replace("a - b", "a - 2 * b")}
    receipt = bench.verify(bent | {snapshot: TYPESCRIPT[snapshot].replace("`8`", "`-16`")})
    assert "old-test-changed" in outcome(receipt)


def test_in_source_tests_and_helpers_of_any_name_are_frozen(bench):
    source = """
        export const double = (n) => n * 3;

        if (import.meta.vitest) import.meta.vitest.it("doubles", ({ expect }) => expect(double(4)).toBe(8));
    """
    files = {"package.json": package("vitest"), "a.js": source, "same.js": 'import { expect } from "vitest";'}
    lend_node_modules(bench.project)
    with bench.start_over(files).suite() as (suite, tree):
        bent = changed(
            suite, tree, {"a.js": source.replace("* 3", "* 4").replace("(8)", "(16)"), "same.js": ""}
        )
        assert suite.mix(bent, tree) == changed(suite, tree, {"a.js": source.replace("* 3", "* 4")})


def test_typescript_that_is_built_first_has_its_errors_placed(bench):
    test = 'import { two } from "./two.js";\nit("doubles", () => { if (two(4) !== 8) throw Error("no"); });\n'
    files = {
        "package.json": package("tsc && mocha dist"),
        "tsconfig.json": json.dumps(
            {
                "compilerOptions": {
                    "outDir": "dist",
                    "module": "es2022",
                    "lib": ["es2020"],
                    "types": [],
                    "strict": True,
                }
            }
        ),
        "src/two.ts": "export function two(n: number): number {\n  return n * 2;\n}\n",
        "src/two.test.ts": f"{test}declare const it: any;\n",
    }
    lend_node_modules(bench.project)
    with bench.start_over(files).suite() as (suite, tree):
        run = suite.run(tree, TestRequest(cover=("src/two.ts",)))
        assert outcomes(run) == {"dist/two.test.js::doubles": "passed"}
        assert 2 in run.coverage["src/two.ts"].executed
        mistyped = changed(suite, tree, {"src/two.ts": files["src/two.ts"].replace("n * 2", "'two'")})
        (failure,) = suite.run(mistyped).load_errors.values()
    assert (failure.cause, failure.path, failure.line) == (Cause.BUILD, "src/two.ts", 2)


def test_a_runner_that_is_not_installed_is_named(bench):
    with pytest.raises(SetupError, match="needs vitest"), bench.start_over(VITEST.files).suite():
        pass


def test_subtests_helpers_and_hooks_under_node(bench):
    files = {
        "package.json": package("node --test test/*.spec.js"),
        "test/shared.js": 'import test from "node:test"; export const check = () => test("shared");',
        "test/a.spec.js": """
            import test from "node:test";
            import { check } from "./shared.js";

            check();
            test("outer", async (t) => {
              await t.test("good", () => {});
              await t.test("bad", () => t.assert.equal(1, 2));
            });
            test("unfinished", { todo: true }, () => { throw new Error("soon"); });
        """,
        "test/b.spec.js": 'import "./absent.js";\n',
        "test/c.spec.js": 'import "absent";\n',
        "test/d.spec.js": """
            import test from "node:test";
            test("leaves an error behind", () => { setTimeout(() => { throw new Error("late"); }, 50); });
        """,
    }
    with bench.start_over(files).suite() as (suite, tree):
        run = suite.run(tree)
        one = suite.run(tree, TestRequest(select=("test/a.spec.js::outer::good",)))
    assert outcomes(run) == {
        "test/a.spec.js::shared": "passed",
        "test/a.spec.js::outer::good": "passed",
        "test/a.spec.js::outer::bad": "failed",
        "test/a.spec.js::outer": "failed",
        "test/a.spec.js::unfinished": "xfail",
        "test/d.spec.js::leaves an error behind": "error",
    }
    causes = {path: failure.cause for path, failure in run.load_errors.items()}
    assert causes == {"test/b.spec.js": Cause.MISSING_SYMBOL, "test/c.spec.js": Cause.ENVIRONMENT}
    assert outcomes(one) == {"test/a.spec.js::outer::good": "passed", "test/a.spec.js::outer": "passed"}


def test_a_flood_of_output_and_a_child_in_a_new_session_do_no_harm(bench):
    test = """
        import { spawn } from "node:child_process";
        import test from "node:test";

        test("floods", () => console.log("x".repeat(50 << 20)));
        test("leaves a child", () => spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).unref());
    """
    with bench.start_over({"package.json": package("node --test"), "a.test.js": test}).suite() as (
        suite,
        tree,
    ):
        run = suite.run(tree)
        assert list(outcomes(run).values()) == ["passed", "passed"]
        assert len(run.output) < 30_000
        nothing = suite.run(changed(suite, tree, {"a.test.js": None}))
    assert (nothing.results, nothing.load_errors) == ({}, {})


def test_a_source_that_rewrites_a_test_as_it_runs_is_rejected(bench):
    rewriting = 'process.getBuiltinModule("fs").appendFileSync("test/clock." + "test.js", " ");'
    receipt = bench.start_over(NODE.files).verify(NODE.with_body(RIGHT, rewriting))
    assert outcome(receipt) == ("rejected", "test-rewritten")


@pytest.mark.parametrize(
    ("setup", "root"),
    [
        (
            "npm install --offline --no-audit",
            {"workspaces": ["packages/*"], "scripts": {"test": "npm test -ws"}},
        ),
        ("{bin}/pnpm install --offline", {"scripts": {"test": "pnpm -r test"}}),
        ("{bin}/yarn install --offline", {"workspaces": ["packages/*"], "private": True}),
    ],
    ids=["npm", "pnpm", "yarn"],
)
def test_a_workspace_links_its_packages_to_the_copy(bench, setup, root):
    """One package's change is tested by another's tests, through the link that the manager made."""
    test = 'import test from "node:test";\nimport { two } from "%s";\ntest("two", (t) => t.assert.%s);\n'
    files = {
        "package.json": json.dumps({"name": "root", **root}),
        "pnpm-workspace.yaml": "packages: [packages/*]\nlinkWorkspacePackages: true\nupdateNotifier: false\n",
        "packages/low/package.json": package("node --test", name="low", version="1.0.0"),
        "packages/low/index.js": "export function two(n) {\n  return n * 3;\n}\n",
        "packages/low/low.test.js": test % ("./index.js", "ok(two)"),
        "packages/high/package.json": package(
            "node --test", name="high", version="1.0.0", dependencies={"low": "1.0.0"}
        ),
        "packages/high/high.test.js": test % ("low", "equal(two(4), 8)"),
    }
    receipt = bench.start_over(files).verify(
        {"packages/low/index.js": files["packages/low/index.js"].replace("3", "2")},
        setup=setup.format(bin=NODE_MODULES / ".bin"),
        mounts=[NODE_MODULES],
    )
    assert outcome(receipt) == ("verified",), receipt.reason
    assert not (bench.project.root / "node_modules").exists()


def test_the_value_of_a_dropped_option_does_not_narrow_the_suite(bench):
    head = 'import { expect, test } from "vitest";\nimport { half } from "../src/half.js";\n'
    files = {
        "package.json": package("vitest run --coverage.include src"),
        "src/half.js": "export const half = (n) => Math.floor(n / 2);\n",
        "test/old.test.js": head + 'test("rounds down", () => expect(half(7)).toBe(3));\n',
    }
    lend_node_modules(bench.project)
    bench.start_over(files)
    receipt = bench.verify(
        {
            "src/half.js": "export const half = (n) => n / 2;\n",
            "src/half.test.js": head + 'test("is exact", () => expect(half(9)).toBe(4.5));\n',
        }
    )
    assert receipt.verdict == "rejected", receipt.reason
