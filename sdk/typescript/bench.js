// Times a call and a session's start through the TypeScript package, each as a ratio within this run.
// Usage: node sdk/typescript/bench.js BINARY, after .ci/frameworks. It exits 1 if a ratio misses its target.

import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { Guard } from "lodestar-guard";

const HERE = fileURLToPath(new URL(".", import.meta.url));
/** Bytes in a result, and calls in a round. */
const SIZES = { "100 B": [100, 400], "64 KiB": [64 << 10, 20], "1 MiB": [1 << 20, 3] };
const ROUNDS = 11;
const FRAMEWORKS = { ai: "ai", "claude-agent-sdk": "@anthropic-ai/claude-agent-sdk" };

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

function onLines(stream, handle) {
  let unread = "";
  stream.setEncoding("utf8").on("data", (text) => {
    unread += text;
    if (!text.endsWith("\n")) return;
    handle(JSON.parse(unread));
    unread = "";
  });
}

/** The median milliseconds of each step. They take turns, and no two results are the same. */
async function compare(steps, size, calls) {
  const prose = readFileSync(join(HERE, "../../docs/concepts.md"), "latin1").replace(/[^\n -~]/g, "");
  const text = prose.repeat(size / prose.length + 1).slice(0, size - 8);
  const times = steps.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, step] of steps.entries()) {
      for (let call = 0; call < calls; call++) {
        const result = Buffer.from(randomBytes(4).toString("hex") + text).toString();
        const begun = performance.now();
        await step(result);
        times[at].push(performance.now() - begun);
      }
    }
  }
  return times.map(median);
}

async function timeCalls(root) {
  const echo = `(${onLines})(process.stdin, (message) => process.stdout.write(JSON.stringify(message) + "\\n"))`;
  const child = spawn(process.execPath, ["-e", echo]);
  let settle, page;
  onLines(child.stdout, (reply) => settle(reply));
  const bare = (output) =>
    new Promise((resolve) => {
      settle = resolve;
      child.stdin.write(`${JSON.stringify({ id: 1, output })}\n`);
    });
  for (const [name, [size, calls]] of Object.entries(SIZES)) {
    const guard = await Guard.open({ root, tools: { read: { grade: 0, execute: () => page } } });
    const governed = (result) => guard.callTool("read", { name: (page = result).slice(0, 8) });
    const [base, own] = await compare([bare, governed], size, calls);
    await guard.close();
    report(`call, ${name}`, own, base, 2);
  }
  child.stdin.end();
}

function timeStart(root, adapter, framework) {
  const program = `
    const begun = performance.now();
    await import("${framework}");
    const imported = performance.now();
    const [{ Guard }] = await Promise.all([import("lodestar-guard"), import("lodestar-guard/${adapter}")]);
    const guard = await Guard.open({ root: ${JSON.stringify(root)}, prompt: "Summarise the page" });
    const started = performance.now();
    console.log(JSON.stringify([imported - begun, started - imported]));
    await guard.close();`;
  const run = () =>
    JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", program], { cwd: HERE }));
  const runs = Array.from({ length: ROUNDS }, run);
  const [imported, started] = [0, 1].map((column) => median(runs.map((times) => times[column])));
  report(`start, ${adapter}`, started, imported, 0.1);
}

function report(name, own, base, target) {
  const figures = [`${own.toFixed(3)} ms`, `${base.toFixed(3)} ms`, (own / base).toFixed(3), target];
  row(name, figures, own / base <= target ? "met" : "MISSED");
  if (own / base > target) process.exitCode = 1;
}

function row(name, cells, verdict = "") {
  console.log(name.padEnd(26) + cells.map((cell) => String(cell).padStart(12)).join(""), verdict);
}

if (process.argv.length !== 3) throw new Error("usage: node sdk/typescript/bench.js BINARY");
const folder = mkdtempSync(join(tmpdir(), "lodestar-bench-"));
try {
  const [HOME, root] = ["home", "project"].map((name) => mkdirSync(join(folder, name), { recursive: true }));
  process.env = { HOME, PATH: process.env.PATH, LODESTAR_BINARY: resolve(process.argv[2]) };
  console.log("The baseline is a bare JSON round trip to a child, or the framework's import.");
  row("", ["Lodestar", "baseline", "ratio", "target"]);
  await timeCalls(root);
  for (const framework of Object.entries(FRAMEWORKS)) timeStart(root, ...framework);
} finally {
  rmSync(folder, { recursive: true });
}
