"use strict";

const { spawn } = require("node:child_process");
const { signals } = require("node:os").constants;
const { isatty } = require("node:tty");
const { name, optionalDependencies } = require("./package.json");

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`dragon-head: ${message}`); // stdout carries MCP
  process.exit(1);
}

/** @returns {string} the path of this platform's program */
function findProgram() {
  const platform = `${process.platform}-${process.arch}`;
  const holder = `${name}-${platform}`;
  if (!(holder in optionalDependencies)) {
    fail(`this release has no build for ${platform}; build one with go install`);
  }
  try {
    return require.resolve(`${holder}/dragon-head${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    fail(`${holder} is not installed; install ${name} again, without --omit=optional`);
  }
}

/**
 * Runs the program with our own arguments, stdin, stdout and stderr, and ends as it does.
 * @param {string} argv0 the name to start it under, which it acts on
 */
module.exports = function launch(argv0) {
  const child = spawn(findProgram(), process.argv.slice(2), { argv0, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    // A terminal sends Ctrl+C to the program as well, and a second signal would cut its shutdown short.
    // On Windows every signal comes from the console, and kill is never gentle.
    process.on(signal, () => {
      if (process.platform !== "win32" && !(signal === "SIGINT" && [0, 1, 2].some(isatty))) {
        child.kill(signal);
      }
    });
  }
  child.on("error", (error) => fail(`cannot run ${child.spawnfile}: ${error.message}`));
  child.on("exit", (status, signal) => process.exit(status ?? 128 + signals[signal]));
};
