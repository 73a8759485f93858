// The reporter for Mocha.
const { describe, emit, repeats } = require("./events.cjs");
const { leavesOut } = require("./choice.cjs");

// Mocha 3 has no titlePath.
const titles = (each) => (each.parent ? [...titles(each.parent), each.title] : []);
const about = (test) => ({ file: test.file, names: test.titlePath?.() ?? titles(test) });

module.exports = function Reporter(runner) {
  const count = repeats();
  const numbers = new Map();
  const result = (test, outcome, error) => {
    const repeat = numbers.get(test.retriedTest?.() ?? test);
    emit("result", { ...about(test), repeat, outcome, ms: test.duration, reruns: test.currentRetry(), error });
  };

  runner.suite?.eachTest((test) => {
    numbers.set(test, count(test.file, about(test).names));
    test.pending ||= leavesOut(test.file, about(test).names);
  });
  runner.on("suite", (suite) => suite.bail(false)); // mocha.opts may ask for it, and Mocha 5 has no --no-bail
  runner.on("test", (test) => emit("start", about(test)));
  runner.on("pass", (test) => result(test, "passed"));
  runner.on("pending", (test) => result(test, "skipped"));
  runner.on("fail", (failed, error) => {
    const late = error?.code === "ERR_MOCHA_TIMEOUT";
    if (failed.type === "test") return result(failed, late ? "timeout" : "failed", describe(error));
    // A hook that fails takes the rest of its suite with it.
    failed.parent?.eachTest((test) => test.isPending() || result(test, "error", describe(error)));
    if (!failed.parent) emit("broken", { error: describe(error) });
  });
  runner.on("end", () => emit("end", {}));
};
