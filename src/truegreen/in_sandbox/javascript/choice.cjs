// Which tests to leave out. No runner's own filter can say "all but these", file by file.
const { readFileSync } = require("node:fs");
const { relative } = require("node:path");

const { select, stopped } = JSON.parse(readFileSync(process.env.TRUEGREEN_CHOICE, "utf8"));
const holds = (outer, inner) => outer === "" || inner === outer || /^(\/|::)/.test(rest(outer, inner));
const rest = (outer, inner) => (inner.startsWith(outer) ? inner.slice(outer.length) : "");

exports.leavesOut = (file, names) => {
  const id = [relative(process.env.TRUEGREEN_ROOT, file), ...names].join("::").replaceAll(" > ", "::");
  const wanted = select.length === 0 || select.some((chosen) => holds(chosen, id) || holds(id, chosen));
  return !wanted || stopped.includes(id);
};
