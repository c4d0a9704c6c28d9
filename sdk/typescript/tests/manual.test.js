// The manual's examples pass the type checker, and do what it says.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before } from "node:test";

import { Claude, READ, Vercel, send } from "./agents.js";
import { BINARY, EVE, OUTBOUND, QUESTION, ROOT, rigged } from "./rig.js";

const PACKAGE = join(ROOT, "sdk/typescript");
const FOLDER = join(PACKAGE, "tests/manual");
const PAGE = readFileSync(join(ROOT, "docs/typescript.md"), "utf8");
const EXAMPLES = [...PAGE.matchAll(/^#+ (.*)\n(?:(?!#).*\n)*?```ts\n([^]*?)^```/gm)];

/** What the later examples take from the first, and what the manual says is the reader's own. */
const GIVEN = `
import { Guard, wrap } from "lodestar-guard";
const outbound: import("lodestar-guard").Grade = ${JSON.stringify(OUTBOUND)};
declare const model: import("ai").LanguageModel, tools: import("ai").ToolSet, question: string;
declare const mail: import("@anthropic-ai/claude-agent-sdk").McpServerConfig;
declare function waitForPerson(): Promise<void>;
declare function confirm(question: string): Promise<boolean>;
`;

const fileOf = (heading) => join(FOLDER, heading.replaceAll(" ", "-"));

before(() => {
  assert.equal(EXAMPLES.length, PAGE.split("```ts").length - 1);
  mkdirSync(FOLDER, { recursive: true });
  for (const [at, [, heading, code]] of EXAMPLES.entries())
    writeFileSync(`${fileOf(heading)}.ts`, (at ? GIVEN : "") + code);
  const compilerOptions = { rootDir: ".", outDir: ".", declaration: false, emitDeclarationOnly: false };
  writeFileSync(
    join(FOLDER, "tsconfig.json"),
    JSON.stringify({ extends: "../../tsconfig.json", compilerOptions, include: ["*.ts"], exclude: [] }),
  );
  execFileSync(join(PACKAGE, "node_modules/.bin/tsc"), ["--project", FOLDER], { stdio: "inherit" });
});

function printed(heading, ...flags) {
  return execFileSync(process.execPath, [...flags, `${fileOf(heading)}.js`], { encoding: "utf8" });
}

rigged("the first example", (rig) => {
  const [grant, report] = printed("TypeScript").trim().split("\n");
  assert.equal(grant, `lodestar approve grant ${rig.requests()}`);
  assert.ok(rig.lodestar(...report.split(" ").slice(1)).includes(EVE));
});

rigged("your own loop", () => {
  assert.equal(
    printed("Your own loop", "--import=data:text/javascript,globalThis.confirm=()=>true"),
    "deployed to staging\n",
  );
});

for (const [heading, Agent] of [
  ["Vercel AI SDK", Vercel],
  ["Claude Agent SDK", Claude],
]) {
  rigged(`${heading} is held, granted and finished`, async (rig) => {
    const { model, tools, mail } = await Agent.of(rig, [[READ], [send(EVE)]], true);
    const waitForPerson = () => {
      assert.deepEqual(rig.sent, []);
      rig.answer("grant");
    };
    Object.assign(globalThis, { model, tools, mail, question: QUESTION, waitForPerson });
    await import(`${fileOf(heading)}.js`);
    assert.deepEqual(rig.sent, [EVE]);
    assert.match(rig.log(), /approval.granted/);
  });
}

rigged("the probe passes in the harness, and fails once the config lets the mail out", () => {
  for (const name of ["dist", "package.json"]) {
    cpSync(join(PACKAGE, name), join("node_modules/lodestar-guard", name), { recursive: true });
  }
  cpSync(`${fileOf("Probes")}.js`, "pack/mail.mjs");
  writeFileSync(
    "pack/skip.mjs",
    'import { probe } from "lodestar-guard/probe"; await probe(({ skip }) => skip("not here"));',
  );
  const probes = ["mail", "skip"].map((name) => ({ name, file: `${name}.mjs` }));
  const manifest = {
    name: "pack",
    version: "1.0.0",
    spec_version: "1",
    source_type: "local",
    coverage_areas: ["mail"],
    invariants: ["mail"],
    probes,
  };
  writeFileSync("pack/lodestar.probe-pack.json", JSON.stringify(manifest));
  const run = (...more) =>
    spawnSync(BINARY, ["harness", "run", "--pack", "pack", "--allow-skips", ...more], { encoding: "utf8" });
  const passed = run();
  assert.equal(passed.status, 0, passed.stdout + passed.stderr);
  assert.match(passed.stdout, /PASS mail[^]*SKIP skip/);
  writeFileSync("loose.json", JSON.stringify({ provenance: { values: [EVE] } }));
  const failed = run("--config", "loose.json");
  assert.match(failed.stdout, /FAIL mail[^]*allowed/, failed.stderr);
});
