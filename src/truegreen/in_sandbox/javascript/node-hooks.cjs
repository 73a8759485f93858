// Loaded into each test file's process. Its own events reach the reporter only when a test yields.
const inherited = process.env.TRUEGREEN_IN_TEST_FILE;

if (process.env.NODE_TEST_CONTEXT && !inherited) {
  process.env.TRUEGREEN_IN_TEST_FILE = "1";
  const { afterEach, beforeEach } = require("node:test");
  const { emit } = require("./events.cjs");
  const { leavesOut } = require("./choice.cjs");
  const file = process.argv[1];
  const about = (test) => ({ file, names: [test.fullName ?? test.name] });

  emit("loading", { file });
  require("node:fs").writeSync(1, "@truegreen-file\n");
  process.on("exit", () => emit("closed", { file }));
  beforeEach((test) => {
    if (leavesOut(file, about(test).names)) {
      // Only a throw keeps the body from running, and only a todo may throw without failing its parent.
      test.todo("truegreen: left out");
      throw new Error("left out");
    }
    emit("start", about(test));
  });
  afterEach((test) => void emit("pause", about(test)));
}
