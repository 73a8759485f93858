// Reports tape's tests, if this process loads it. Its TAP has only assertions, and names no file.
const Module = require("node:module");

function watch(Results) {
  const { callerFile, describe, emit, repeats } = require("./events.cjs");
  const { leavesOut } = require("./choice.cjs");
  const count = repeats();
  const running = [];
  delete process.env.TRUEGREEN_WATCH;
  emit("runner", { words: ["tape"] });

  function follow(test, file, outer) {
    const about = { file, names: [...outer, String(test.name)] };
    if (leavesOut(file, about.names)) return void (test._skip = true);
    const repeat = count(file, about.names);
    const result = (outcome, error) => emit("result", { ...about, repeat, outcome, error });
    test.on("test", (inner) => follow(inner, file, about.names));
    test.once("prerun", () => {
      running.push({ about, result });
      emit("start", about);
    });
    test.on("result", ({ ok, todo, name, error, expected, actual, operator }) => {
      if (ok !== false || todo) return;
      const thrown = operator === "error" && actual instanceof Error ? actual : null;
      result("failed", describe(thrown ?? { name: "AssertionError", message: name, stack: error?.stack, expected, actual }));
    });
    test.once("end", () => {
      running.pop();
      result(test._skip ? "skipped" : test._todo ? "xfail" : "passed");
    });
  }

  const { close, push } = Results.prototype;
  Results.prototype.push = function (test) {
    follow(test, callerFile(), []);
    return push.call(this, test);
  };
  Results.prototype.close = function () {
    emit("end", {});
    return close.call(this);
  };
  // A throw ends the process. The test stays open, so that the others are run again without it.
  process.on("uncaughtExceptionMonitor", (error) => {
    const test = running.at(-1);
    Results.prototype.close = close;
    test?.result("failed", describe(error));
    if (test) emit("start", test.about);
  });
}

const { load } = Module.prototype;
Module.prototype.load = function (file) {
  load.call(this, file);
  if (file.endsWith("/node_modules/tape/lib/results.js")) watch(this.exports);
};
