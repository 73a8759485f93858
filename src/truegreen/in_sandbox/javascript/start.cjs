// Starts a package's program where Yarn's Plug'n'Play has made no node_modules/.bin.
const { createRequire } = require("node:module");
const { dirname, join } = require("node:path");
const { pathToFileURL } = require("node:url");

const [name] = process.argv.splice(2, 1);
const load = createRequire(join(process.cwd(), "package.json"));
const manifest = load.resolve(`${name}/package.json`);
const { bin } = load(manifest);
process.argv[1] = join(dirname(manifest), typeof bin === "string" ? bin : bin[name]);
import(pathToFileURL(process.argv[1]));
