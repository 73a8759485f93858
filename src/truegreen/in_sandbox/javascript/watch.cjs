// Loaded into every Node.js process of a test script that truegreen cannot take apart.
// It skips linters, and has truegreen rewrite the arguments of each runner that the script starts.
const { existsSync, readFileSync, realpathSync } = require("node:fs");
const { basename, dirname, join } = require("node:path");

function ask(question) {
  const id = `${process.pid}-${process.hrtime.bigint()}`;
  const answer = join(dirname(process.env.TRUEGREEN_CHOICE), `answer-${id}.json`);
  require("./events.cjs").emit("program", { id, ...question });
  const never = new Int32Array(new SharedArrayBuffer(4));
  while (!existsSync(answer)) Atomics.wait(never, 0, 0, 10);
  return JSON.parse(readFileSync(answer, "utf8"));
}

// The installed package whose program this is.
function owner(script) {
  const folder = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(existsSync(script) ? realpathSync(script) : "")?.[0];
  const manifest = folder && join(folder, "package.json");
  return manifest && existsSync(manifest) ? JSON.parse(readFileSync(manifest, "utf8")) : null;
}

if (process.env.TRUEGREEN_WATCH && require("node:worker_threads").isMainThread) {
  const [, script = "", ...words] = process.argv;
  const installed = owner(script);
  if (installed) {
    const { name, version, bin } = installed;
    const named = Object.entries(typeof bin === "string" ? { [basename(name)]: bin } : (bin ?? {}));
    const [program] = named.find(([, file]) => realpathSync(script).endsWith(join("/", file))) ?? [];
    const answer = program ? ask({ words: [program, ...words], version, folder: process.cwd() }) : {};
    if (answer.skip) process.exit(0);
    if (answer.words) {
      process.argv.splice(2, Infinity, ...answer.words);
      delete process.env.TRUEGREEN_WATCH; // whatever the tests start is theirs
    }
  }
  if (process.env.TRUEGREEN_WATCH) {
    require("./tape-hooks.cjs");
    require("./uvu-hooks.cjs");
  }
}
