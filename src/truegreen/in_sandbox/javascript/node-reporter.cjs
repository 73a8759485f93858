// The reporter for `node --test`.
const { resolve } = require("node:path");
const { describe, emit, repeats } = require("./events.cjs");

function outcome({ skip, todo }, passed) {
  if (skip !== undefined && passed) return "skipped";
  if (todo !== undefined) return passed ? "xpass" : "xfail";
  return passed ? "passed" : "failed";
}

module.exports = async function* report(events) {
  // An event names the file that called `test`, which may be a helper. Files report one after another.
  let file = null;
  let printed = "";
  const names = [];
  const count = repeats();
  const failures = []; // the latest at each depth
  for await (const { type, data } of events) {
    if (type === "test:stdout" && data.message.includes("@truegreen-file")) {
      file = resolve(data.file);
      yield data.message.replace("@truegreen-file\n", "");
    } else if (type === "test:stdout" || type === "test:stderr") {
      printed = (printed + data.message).slice(-8000);
      yield data.message;
    } else if (type === "test:start") {
      names.splice(data.nesting, Infinity, data.name);
      failures.length = data.nesting + 1;
    } else if (type === "test:pass" || type === "test:fail") {
      const wrapped = data.details.error;
      const inherited = wrapped?.failureType === "subtestsFailed";
      const error = wrapped && ((inherited && failures[data.nesting + 1]) || describe(wrapped.cause ?? wrapped));
      failures[data.nesting] = error ?? failures[data.nesting];
      if (data.nesting === 0 && data.file && resolve(data.name) === resolve(data.file)) {
        if (error && !inherited) emit("broken", { file: resolve(data.file), error: { stack: printed } });
        printed = "";
      } else if (data.details.type === "suite") {
        if (error && !inherited) emit("broken", { file, error });
      } else if (data.todo !== "truegreen: left out") {
        const late = wrapped?.failureType === "testTimeoutFailure";
        const path = [...names.slice(0, data.nesting), data.name];
        emit("result", {
          file,
          names: path,
          repeat: count(file, path),
          outcome: late ? "timeout" : outcome(data, type === "test:pass"),
          ms: data.details.duration_ms,
          reason: [data.skip, data.todo].find((reason) => typeof reason === "string"),
          error,
        });
      }
    }
  }
  emit("end", {});
};
