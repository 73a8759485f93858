// The reporter for Jest.
const { describe, emit, repeats } = require("./events.cjs");

const about = (file, test) => ({ file, names: [...test.ancestorTitles, test.title] });

function result(test) {
  const stack = test.failureMessages?.[0];
  const { matcherResult, message } = test.failureDetails?.[0] ?? {};
  const compared = { expected: matcherResult?.expected, actual: matcherResult?.actual };
  const name = matcherResult ? "AssertionError" : undefined;
  const failed = /Exceeded timeout of/.test(stack) ? "timeout" : "failed";
  return {
    outcome: { passed: test.failing ? "xfail" : "passed", failed }[test.status] ?? "skipped",
    ms: test.duration,
    reruns: (test.invocations || 1) - 1,
    error: stack && describe({ name, message: matcherResult?.message ?? message, stack, ...compared }),
  };
}

module.exports = class Reporter {
  onTestFileStart({ path }) {
    emit("loading", { file: path });
  }

  // Jest announces the tests that it skips too; the next event ends their turn.
  onTestCaseStart({ path }, test) {
    if (!["skip", "todo"].includes(test.mode)) emit("next", about(path, test));
  }

  onTestCaseResult({ path }, test) {
    emit("pause", about(path, test));
  }

  onTestFileResult({ path }, file) {
    for (const { message } of file.console ?? []) process.stdout.write(`${message}\n`);
    const count = repeats();
    for (const test of file.testResults) {
      const { names } = about(path, test);
      emit("result", { file: path, names, repeat: count(path, names), ...result(test) });
    }
    if (file.testExecError) {
      const { name, message, stack } = file.testExecError;
      emit("broken", { file: path, error: describe({ name, message, stack: `${stack}\n${file.failureMessage}` }) });
    }
    emit("closed", { file: path });
  }

  onRunComplete() {
    emit("end", {});
  }
};
