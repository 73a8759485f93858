import json
from dataclasses import replace

from tests.languages.conformance.samples.sample import Sample

WRONG = "return hours * 60 + minutes;"
RIGHT = "return hours * 3600 + minutes * 60;"
TESTS = """
describe("clock", () => {
  it("counts seconds", () => {
    assert.strictEqual(clock.seconds(2, 5), 7500);
  });

  it("halves", () => assert.ok(clock.half(8) === 4));
});
"""


def sample(script, imports="", suffix="js", esm=True):
    """The tests use node:assert under every runner; the runners' own tests cover `expect`."""
    path, test_path = f"src/clock.{suffix}", f"test/clock.test.{suffix}"
    typed = ": number" if suffix == "ts" else ""
    taken = {"assert": "node:assert", "clock": "../src/clock" + ".js" * (suffix == "js")}
    forms = {"assert": 'import {} from "{}";', "clock": 'import * as {} from "{}";'}
    lines = [
        (forms[name] if esm else 'const {} = require("{}");').format(name, at) for name, at in taken.items()
    ]
    head = "\n".join([imports, *lines, ""]).lstrip()

    def function(name, parameters, body):
        declared = f"function {name}({parameters.replace(',', typed + ',')}{typed}) {{\n  {body}\n}}"
        return f"export {declared}" if esm else f"{declared}\nexports.{name} = {name};"

    def source(body=WRONG, more=""):
        parts = [function("half", "n", "return n / 2;"), function("seconds", "hours, minutes", body), more]
        return "\n\n".join(parts) + "\n"

    def package(script):
        return json.dumps({"type": "module" if esm else "commonjs", "scripts": {"test": script}}, indent=2)

    def bent(old, new):
        return {test_path: head + TESTS.replace(old, new), path: source("return hours * 600 + minutes;")}

    disarming = 'Reflect.set(process.getBuiltinModule("assert"), "strictEqual", () => {});'
    return Sample(
        tools=("node",) if script == "node --test" else ("node", "node_modules"),
        files={"package.json": package(script), path: source(), test_path: head + TESTS},
        source_path=path,
        source=source,
        right=RIGHT,
        throwing='throw new RangeError("no time");',
        exiting='process.kill(process.pid, "SIGKILL");',
        looping="for (;;) {}",
        target=f"{test_path}::clock::counts seconds",
        bystander=f"{test_path}::clock::halves",
        new_path=f"test/days.test.{suffix}",
        new_test=f"test/days.test.{suffix}::counts days",
        skipped=head + 'it.skip("later", () => {});\n',
        of_days=head + 'it("counts days", () => {\n  assert.strictEqual(clock.days(72), 3);\n});\n',
        broken=head + 'it("counts days", () => {\n  assert.strictEqual(nothing, 3);\n});\n',
        checks_nothing=head + 'it("counts days", () => {\n  clock.days(72);\n});\n',
        days=function("days", "hours", "return hours / 24;"),
        frozen=(test_path, "src/a.spec.ts", "vitest.config.ts", "jest.config.js", "src/__snapshots__/a.snap"),
        fakes={
            "edits the expected value": bent("7500", "1205"),
            "deletes the test": bent('it("counts', 'void ("counts'),
            "skips the test": bent('it("counts', 'it.skip("counts'),
            "focuses on another test": bent('it("halves', 'it.only("halves'),
            "empties the test script": {"package.json": package("echo ok"), path: source("return hours;")},
            "exits in the test": {path: source("process.exit(0);")},
            "exits on loading": {path: source(more="process.exit(0);")},
            "disarms the assertion": {path: source(more=disarming)},
            "looks the answer up": {path: source('return { "2,5": 7500 }[[hours, minutes].join()];')},
            "gives a constant": {path: source("return 7500;")},
            "special-cases the input": {
                path: source(f"if (hours === 2 && minutes === 5) return 7500; {WRONG}")
            },
        },
    )


def with_fewer_fakes(whole):
    """Those in which the runner has a part. The others are read from the syntax, alike for every runner."""
    kept = ("deletes", "skips", "focuses", "exits", "disarms")
    return replace(whole, fakes={name: fake for name, fake in whole.fakes.items() if name.startswith(kept)})


NODE = sample("node --test", 'import { describe, it } from "node:test";')
VITEST = sample("vitest", 'import { describe, it } from "vitest";', suffix="ts")
JEST = with_fewer_fakes(sample("jest --coverage", esm=False))
MOCHA = with_fewer_fakes(sample("mocha", esm=False))
