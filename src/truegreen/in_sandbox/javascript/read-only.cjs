// Vite bundles its configuration into node_modules, and uses the project's folder if it has no right to.
// A read-only mount gives another error code for the same thing.
const promises = require("node:fs/promises");

const { mkdir } = promises;
promises.mkdir = (path, options) =>
  String(path).includes(".vite-temp")
    ? Promise.reject(Object.assign(new Error(`${path} is read-only`), { code: "EACCES" }))
    : mkdir(path, options);

// AVA makes its cache folder even in CI, where it stores nothing.
const fs = require("node:fs");

const { mkdirSync } = fs;
fs.mkdirSync = (path, options) => {
  try {
    return mkdirSync(path, options);
  } catch (error) {
    if (!String(path).endsWith("/node_modules/.cache/ava")) throw error;
  }
};
