#!/usr/bin/env node
// `actionlint -` by way of its WebAssembly build.
const { readFileSync } = require("node:fs");

require("actionlint").createLinter().then((lint) => {
  const problems = lint(readFileSync(0, "utf8"), "<stdin>");
  for (const { line, message } of problems) console.log(`${line}: ${message}`);
  process.exitCode = problems.length ? 1 : 0;
});
