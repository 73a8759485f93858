// What every reporter here tells truegreen: one line of JSON for each event, appended to the run's log.
// Writes are synchronous, so that a test which never yields has still been heard to start.
const { openSync, writeSync } = require("node:fs");

const { stringify } = JSON;
const log = openSync(process.env.TRUEGREEN_LOG, "a");

const cut = (text, length) => (typeof text === "string" ? text.slice(0, length) : undefined);

function shown(value) {
  return cut(typeof value === "string" ? value : require("node:util").inspect(value, { depth: 4 }), 1000);
}

exports.emit = (event, fields) => writeSync(log, `\n@truegreen ${stringify({ event, ...fields })}\n`);

// Gives a function that counts the tests of each file and names, so that a repeated title gets a number.
exports.repeats = () => {
  const seen = new Map();
  return (file, names) => {
    const id = [file, ...names].join("::").replaceAll(" > ", "::");
    return seen.set(id, (seen.get(id) ?? 0) + 1).get(id);
  };
};

exports.describe = (error) => {
  if (error === null || typeof error !== "object") return { message: shown(error) };
  const compared = error.expected !== undefined || error.actual !== undefined;
  return {
    name: cut(error.name, 200),
    message: cut(error.message, 4000),
    stack: cut(error.stack, 12000),
    expected: compared ? shown(error.expected) : undefined,
    actual: compared ? shown(error.actual) : undefined,
  };
};

// The project's file that is nearest on the stack.
exports.callerFile = () => {
  const places = new Error().stack.matchAll(/[ (](file:\/\/)?(\/[^\n()]+?)(\?[^:\n]*)?:\d+:\d+/g);
  const files = [...places].map(([, url, path]) => (url ? decodeURIComponent(path) : path));
  return files.find((file) => !file.includes("/node_modules/") && !file.startsWith(__dirname)) ?? process.argv[1];
};
