// The reporter for Mocha.
const { describe, emit, repeats } = require("./events.cjs");
const { leavesOut } = require("./choice.cjs");

const about = (test) => ({ file: test.file, names: test.titlePath() });

module.exports = function Reporter(runner) {
  const count = repeats();
  const numbers = new Map();
  const result = (test, outcome, error) => {
    const repeat = numbers.get(test.retriedTest?.() ?? test);
    emit("result", { ...about(test), repeat, outcome, ms: test.duration, reruns: test.currentRetry(), error });
  };

  runner.suite?.eachTest((test) => {
    numbers.set(test, count(test.file, test.titlePath()));
    test.pending ||= leavesOut(test.file, test.titlePath());
  });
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
