#!/usr/bin/env node
// Runs the binary of this platform's package. `lodestar init` records that binary, so no hook starts Node.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { isatty } from "node:tty";

const carrier = `lodestar-guard-${process.platform}-${process.arch}`;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  // The one code for which an agent's client stops a call, should this be run as its hook.
  process.exit(2);
}

/** @returns {string} */
function binary() {
  try {
    return createRequire(import.meta.url).resolve(`${carrier}/bin/lodestar`);
  } catch {
    return fail(
      `${carrier} is not installed; install lodestar-guard with its optional dependencies, ` +
        "on Linux or macOS, for x64 or arm64",
    );
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start the binary of ${carrier}: ${error.message}`));

/** @type {NodeJS.Signals[]} */
const signals = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP"];
for (const signal of signals) {
  // A terminal sends its own signals to both processes.
  const isShared = isatty(0) && (signal === "SIGINT" || signal === "SIGQUIT");
  process.on(signal, () => isShared || child.kill(signal));
}
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : (code ?? 1)));
