// The reporter for Vitest 1 and later.
import { createRequire } from "node:module";
import { fileURLToPath, URL } from "node:url";

const { describe, emit, repeats } = createRequire(`${process.env.TRUEGREEN_INSIDE}/`)("./events.cjs");
const hooks = fileURLToPath(new URL("vitest-hooks.mjs", import.meta.url).href);

function outcome(test) {
  const state = test.result?.state;
  if (state === "fail") return /^Test timed out/.test(test.result.errors?.[0]?.message) ? "timeout" : "failed";
  if (state === "pass") return test.fails ? "xfail" : "passed";
  return "skipped";
}

// The frames that Vitest has mapped back to the source come first.
function mapped(error) {
  const frames = (error.stacks ?? []).map(({ file, line, column }) => `\n    at ${file}:${line}:${column}`);
  const place = error.loc?.line ? `\n    at ${error.loc.file ?? error.id}:${error.loc.line}:1` : "";
  return describe({ ...error, stack: place + frames.join("") + "\n" + (error.stack ?? "") });
}

function report(task, file, names, count, outerError) {
  const error = task.result?.errors?.[0] && mapped(task.result.errors[0]);
  if (task.tasks) {
    for (const inner of task.tasks) report(inner, file, [...names, inner.name], count, error ?? outerError);
    if (error) emit("broken", { file, error });
    return;
  }
  const stoppedByHook = outerError && outcome(task) === "skipped";
  emit("result", {
    file,
    names,
    repeat: count(file, names),
    outcome: stoppedByHook ? "error" : outcome(task),
    ms: task.result?.duration,
    reruns: task.result?.retryCount,
    reason: task.result?.note,
    error: error ?? outerError,
  });
}

export default class Reporter {
  #reported = new Set();

  onInit(vitest) {
    this.vitest = vitest;
    // Last of the set-up files, so that the project's own hooks have their order.
    for (const { config } of vitest.projects) {
      if (!config.browser?.enabled) config.setupFiles.push(hooks);
    }
  }

  onUserConsoleLog({ content }) {
    process.stdout.write(content);
  }

  onTestModuleQueued({ moduleId }) {
    emit("loading", { file: moduleId });
  }

  onTestModuleEnd({ task }) {
    this.#report(task);
  }

  onTestRunEnd(_, errors) {
    this.onFinished(undefined, errors);
  }

  onFinished(_, errors = []) {
    for (const file of this.vitest.state.getFiles()) this.#report(file);
    for (const error of errors) emit("broken", { file: error.VITEST_TEST_PATH, error: mapped(error) });
    emit("end", {});
  }

  #report(file) {
    if (this.#reported.has(file.id) || !["pass", "fail", "skip", "todo"].includes(file.result?.state)) return;
    this.#reported.add(file.id);
    report(file, file.filepath, [], repeats());
    emit("closed", { file: file.filepath });
  }
}
