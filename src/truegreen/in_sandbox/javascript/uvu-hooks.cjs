// Reports uvu's tests, if this process loads it. It has no reporters, and names only the tests that fail.
const { stripVTControlCharacters } = require("node:util");

function watch(queue) {
  const { callerFile, emit, repeats } = require("./events.cjs");
  const count = repeats();
  let file;
  let started = [];
  delete process.env.TRUEGREEN_WATCH;
  emit("runner", { words: ["uvu"] });

  // uvu writes each test's name into its suite's state, which is a plain object.
  Object.defineProperty(Object.prototype, "__test__", {
    configurable: true,
    get: () => started.at(-1)?.at(-1) ?? "",
    set(name) {
      if (started.length) emit("pause", { file, names: started.at(-1) });
      if (!name) return;
      started.push([this.__suite__, name].filter(Boolean));
      emit("start", { file, names: started.at(-1) });
    },
  });

  const reporting = (run, declaredIn) => async () => {
    [file, started] = [declaredIn, []];
    const summary = await run();
    const [errors, passed] = summary;
    const failures = stripVTControlCharacters(errors === true ? "" : errors).split(/^ +FAIL /m).slice(1);
    const stacks = started.map((names) => failures.find((text) => text.split("\n")[0].endsWith(`"${names.at(-1)}"`)));
    const explained = stacks.filter((stack) => !stack).length <= passed;
    started.forEach((names, at) => {
      const stack = stacks[at];
      const message = stack?.split("\n")[1]?.trim();
      const error = { name: /\S  \(\S+\)$/m.test(stack) ? "AssertionError" : undefined, message, stack };
      emit("result", { file, names, repeat: count(file, names), outcome: stack || !explained ? "failed" : "passed", error });
    });
    started = [];
    emit("end", {});
    return summary;
  };

  const { push } = Array.prototype;
  queue.push = (group) => {
    group.push = (run) => push.call(group, reporting(run, callerFile()));
    return push.call(queue, group);
  };
}

Object.defineProperty(globalThis, "UVU_QUEUE", {
  configurable: true,
  set(queue) {
    Object.defineProperty(globalThis, "UVU_QUEUE", { value: queue, writable: true });
    watch(queue);
  },
});
