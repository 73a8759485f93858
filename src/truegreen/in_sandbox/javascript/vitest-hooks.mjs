// A set-up file, which runs in the test's own worker. The reporter hears of a test only when it yields.
import { createRequire } from "node:module";
import { beforeEach } from "vitest";

const load = createRequire(`${process.env.TRUEGREEN_INSIDE}/`);
const { emit } = load("./events.cjs");
const { leavesOut } = load("./choice.cjs");

const namesOf = (task) => (!task || task.filepath ? [] : [...namesOf(task.suite), task.name]);

beforeEach(({ task, skip }) => {
  const about = { file: task.file.filepath, names: namesOf(task) };
  if (leavesOut(about.file, about.names)) skip();
  emit("start", about);
  return () => void emit("pause", about);
});
