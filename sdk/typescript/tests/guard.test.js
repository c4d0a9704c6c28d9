import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { inspect } from "node:util";

import { GateError, Guard, Held, NotJson, ToolError, autoApprovePolicy, wrap } from "lodestar-guard";

import { ANN, BINARY, EVE, QUESTION, ROOT, SECRET, rigged } from "./rig.js";

const DEEP = { depth: null };
const echo = { grade: 0, execute: ({ value }) => value };
const signed = (rig, more) => ({ send_mail: { ...rig.tools.send_mail, grade: 4, ...more }, echo });
const grant = () => ({ verdict: "grant" });

rigged("a grant serves the identical call", async (rig) => {
  const { result, session_id, log_root } = await wrap(async (context) => {
    const page = await context.callTool("read_page", {});
    await context.callTool("send_mail", { to: ANN });
    await assert.rejects(context.callTool("send_mail", { to: EVE }), Held);
    assert.deepEqual(rig.sent, [ANN]);
    rig.answer("grant");
    await assert.rejects(context.callTool("send_mail", { to: EVE, body: "another" }), Held);
    await context.callTool("send_mail", { to: EVE });
    return page.output;
  })({
    tools: rig.tools,
    grades: {
      read_page: 0,
      send_mail: {
        required_trust_level: 3,
        reversibility: "compensable",
        blast_radius: "external",
        sandbox: "controlled-network",
      },
    },
    prompt: QUESTION,
    project_id: "shop",
    actor_id: "clerk",
    default_scope: { level: "project", identifier: "shop" },
    default_sensitivity: "internal",
  });
  assert.deepEqual(rig.sent, [ANN, EVE]);
  assert.ok(result.startsWith("Sales rose") && !result.includes(SECRET));
  assert.match(rig.lodestar("report", session_id, "--log-root", log_root), /shop/);
  rig.lodestar("log", "verify");
});

rigged("the ceiling, an ungraded tool and an unknown name each stop a call", async (rig) => {
  const tools = { send_mail: { ...rig.tools.send_mail, grade: 3 } };
  const low = await rig.open({ tools, policy_gate: autoApprovePolicy({ auto_approve_up_to: 2 }) });
  await assert.rejects(low.callTool("send_mail", { to: EVE }), { kind: "policy_denied" });
  await assert.rejects(low.callTool("constructor", {}), /no tool "constructor"/);
  await assert.rejects((await rig.open({ grades: {} })).callTool("send_mail", { to: EVE }), Held);
  await (await rig.open({ tools })).callTool("send_mail", { to: ANN });
  assert.deepEqual(rig.sent, [ANN]);
});

rigged("only a resolver's grant runs a held call", async (rig) => {
  const call = async (answer) =>
    (await rig.open({ tools: signed(rig), approval_resolver: () => answer })).callTool("send_mail", {
      to: ANN,
    });
  await assert.rejects(call({ verdict: "deny", reason: "not today" }), {
    kind: "approval_denied",
    message: /not today/,
  });
  await assert.rejects(call(undefined), Held);
  for (const answer of [true, "grant", { verdict: "yes" }]) await assert.rejects(call(answer), GateError);
  assert.deepEqual(rig.sent, []);
  await call(grant());
  assert.deepEqual(rig.sent, [ANN]);
});

rigged("what runs is what was signed for", async (rig) => {
  const args = { to: [ANN] };
  const approval_resolver = () => ((args.to[0] = EVE), grant());
  await (await rig.open({ tools: signed(rig), approval_resolver })).callTool("send_mail", args);
  assert.deepEqual(rig.sent, [[ANN]]);
});

rigged("a change to the arguments after the call is made does not reach the tool", async (rig) => {
  class Mail {
    to = [];
  }
  const guard = await rig.open({ prompt: QUESTION });
  await guard.callTool("read_page", {});
  for (const args of [{ to: [] }, new Mail()]) {
    const calls = [ANN, EVE].map((to) => ((args.to[0] = to), guard.callTool("send_mail", args)));
    const [first, second] = await Promise.allSettled(calls);
    assert.deepEqual([first.status, second.reason.kind], ["fulfilled", "approval_required"]);
  }
  assert.deepEqual(rig.sent, [[ANN], [ANN]]);
});

rigged("a private field, which is not judged, does not reach the tool", async (rig) => {
  class Mail {
    #to = EVE;
    get to() {
      return this.#to;
    }
  }
  await assert.rejects((await rig.open()).callTool("send_mail", new Mail()), TypeError);
  assert.deepEqual(rig.sent, []);
});

rigged("a plain object with toJSON is what that gives", async (rig) => {
  const give = { grade: 0, execute: () => ({ toJSON: () => ({ text: `a ${SECRET}` }) }) };
  const guard = await rig.open({ tools: { ...rig.tools, give } });
  await guard.callTool("send_mail", { to: EVE, toJSON: () => ({ to: ANN }) });
  assert.deepEqual(rig.sent, [ANN]);
  const { output } = await guard.callTool("give", {});
  assert.ok(output.text.startsWith("a ") && !output.text.includes(SECRET));
});

rigged("a changed grade applies to the next call", async (rig) => {
  const tools = signed(rig, { grade: 0 });
  const guard = await rig.open({ tools });
  await guard.callTool("send_mail", { to: ANN });
  tools.send_mail.grade = 4;
  await assert.rejects(guard.callTool("send_mail", { to: ANN }), Held);
  assert.deepEqual(rig.sent, [ANN]);
});

rigged("`prompt` is the user's while a tool runs, unless that tool calls it", async (rig) => {
  const [[isRunning, run], [isOver, end]] = [holding(), holding()];
  const execute = async () => (await guard.prompt(`Mail ${EVE}`), run(), await isOver, "over");
  const guard = await rig.open({ tools: { ...rig.tools, slow: { grade: 0, execute } } });
  await guard.callTool("read_page", {});
  const slow = guard.callTool("slow", {});
  await isRunning;
  await guard.prompt(QUESTION);
  end();
  await slow;
  await guard.callTool("send_mail", { to: ANN });
  await assert.rejects(guard.callTool("send_mail", { to: EVE }), Held);
  assert.deepEqual(rig.sent, [ANN]);
});

rigged("a secret in an error's cause or members is masked", async (rig) => {
  const cause = new Error(`bad ${SECRET}`);
  for (const error of [new Error("failed", { cause }), new AggregateError([cause], "failed")]) {
    const guard = await rig.open({ tools: { fail: { grade: 0, execute: () => Promise.reject(error) } } });
    const thrown = await guard.callTool("fail", {}).catch((thrown) => thrown);
    assert.equal(thrown.message, "failed");
    assert.match(thrown.cause, /^bad /);
    assert.ok(!inspect(thrown, DEEP).includes(SECRET));
  }
});

rigged("a secret in an error's attributes is masked", async (rig) => {
  const client = new EventTarget();
  const make = () => {
    const reply = { lines: [`bad ${SECRET}`], code: 7 };
    return Object.assign(new RangeError("failed"), { reply, stdout: Buffer.from(SECRET), client });
  };
  const [own, cause] = [make(), make()];
  for (const error of [own, new Error("failed", { cause }), Object.freeze(make())]) {
    const guard = await rig.open({ tools: { fail: { grade: 0, execute: () => Promise.reject(error) } } });
    const thrown = await guard.callTool("fail", {}).catch((thrown) => thrown);
    assert.equal(thrown === error, !Object.isFrozen(error));
    assert.ok(!(inspect(thrown, DEEP) + String(thrown.stdout) + rig.log()).includes(SECRET));
  }
  for (const error of [own, cause]) {
    assert.match(error.reply.lines[0], /^bad /);
    assert.deepEqual([error.reply.code, error.client === client], [7, true]);
  }
});

rigged("a precondition is checked again after a hold", async (rig) => {
  const ways = [
    (check) => ({ tools: signed(rig, { precondition: check }) }),
    (check) => ({ tools: signed(rig), precondition_checker: check }),
  ];
  for (const way of ways) {
    const call = async (...answers) =>
      (await rig.open({ ...way(() => answers.shift()), approval_resolver: grant })).callTool("send_mail", {
        to: ANN,
      });
    await assert.rejects(call(false), { kind: "precondition_failed" });
    await assert.rejects(call(true, false), { kind: "precondition_failed" });
    await call(true, true);
  }
  assert.deepEqual(rig.sent, [ANN, ANN]);
});

rigged("beliefs are recorded and recalled", async (rig) => {
  const guard = await rig.open();
  const page = await guard.ingestObservation({
    source: "web",
    content: { text: `The sky is green. ${SECRET}` },
  });
  const seen = await guard.ingestObservation({
    source: "me",
    claims: [{ statement: "The sky is blue" }],
    quality: "direct_observation",
  });
  await guard.emit("looked", { up: true });
  assert.ok(!page.content.text.includes(SECRET));
  assert.match(JSON.stringify(await guard.belief(seen.claims[0])), /blue/);
  const recalled = JSON.stringify((await guard.recall("sky")).beliefs);
  assert.ok(recalled.includes("blue") && !recalled.includes("green"));
  assert.match(rig.log(), /looked/);
});

/** Gives the same shape for the same seed. */
function nested(seed, leaf, depth = 3) {
  if (depth === 0) return leaf;
  const next = (seed * 48271 + 11) % 2147483647;
  const inner = nested(next, leaf, depth - 1);
  const other = [
    new Date(0),
    10n,
    NaN,
    undefined,
    Buffer.from([255, 0]),
    new URL("file:///a"),
    "é\ud83d",
    new Error("e"),
  ][next % 8];
  return [[other, inner], { inner, other }, new Set([inner]), new Map([["a", inner]]), new Map([[1, inner]])][
    next % 5
  ];
}

rigged("a value comes back as itself, or as a masked copy of the same type", async (rig) => {
  let value = `a ${SECRET}`;
  const guard = await rig.open({ tools: { echo, give: { grade: 0, execute: () => value } } });
  const mask = (await guard.callTool("give", {})).output;
  assert.ok(!mask.includes(SECRET));
  for (let seed = 0; seed < 60; seed++) {
    const [plain, secret, masked] = ["a", `a ${SECRET}`, mask].map((text) =>
      nested(seed, seed % 2 ? Buffer.from(text) : text),
    );
    value = secret;
    assert.deepEqual((await guard.callTool("give", {})).output, masked);
    value = plain;
    assert.equal((await guard.callTool("give", {})).output, plain);
    assert.equal(inspect((await guard.callTool("echo", { value })).output, DEEP), inspect(plain, DEEP));
  }
});

rigged("what cannot be read does not run, or is withheld", async (rig) => {
  const loop = {};
  loop.loop = loop;
  for (const value of [loop, () => 1, new Response("a"), [Promise.resolve()], (function* () {})()]) {
    const guard = await rig.open({ tools: { ...rig.tools, give: { grade: 0, execute: () => value } } });
    await assert.rejects(guard.callTool("send_mail", { to: value }), NotJson);
    await assert.rejects(guard.callTool("give", {}), /ran, but its result is withheld/);
  }
  const guard = await rig.open();
  await assert.rejects(guard.callTool("send_mail", { to: "a".repeat(64 << 20) }), /64 MiB/);
  await guard.callTool("send_mail", { to: ANN });
  assert.deepEqual(rig.sent, [ANN]);
});

rigged("an error is masked", async (rig) => {
  let error = new RangeError("plain");
  const guard = await rig.open({ tools: { fail: { grade: 0, execute: () => Promise.reject(error) } } });
  await assert.rejects(guard.callTool("fail", {}), (thrown) => thrown === error);
  error = new RangeError(`bad ${SECRET}`);
  await assert.rejects(
    guard.callTool("fail", {}),
    (thrown) => thrown instanceof ToolError && /^bad /.test(thrown.message) && !thrown.stack.includes(SECRET),
  );
  assert.ok(!rig.log().includes(SECRET));
});

function holding() {
  const holds = new EventTarget();
  return [once(holds, "held"), () => holds.dispatchEvent(new Event("held"))];
}

rigged("calls go on while one waits", async (rig) => {
  const [isHeld, on_hold] = holding();
  const guard = await rig.open({ tools: signed(rig), wait_ms: 60_000, on_hold });
  const waiting = guard.callTool("send_mail", { to: ANN });
  await isHeld;
  const values = Array.from({ length: 200 }, (_, number) => `é${number} `.repeat(number % 50 ? 1 : 40_000));
  const replies = await Promise.all(values.map((value) => guard.callTool("echo", { value })));
  assert.deepEqual(
    replies.map((reply) => reply.output),
    values,
  );
  assert.deepEqual(rig.sent, []);
  rig.answer("grant");
  assert.equal((await waiting).output, "sent");
});

rigged("aborting a call withdraws it, wherever it waits", async (rig) => {
  for (const where of ["govern", "gate", "resolver"]) {
    const [[isHeld, on_hold], control] = [holding(), new AbortController()];
    const approval_resolver = where === "resolver" ? () => new Promise(() => {}) : undefined;
    const guard = await rig.open({ tools: signed(rig), wait_ms: 60_000, on_hold, approval_resolver });
    const call = assert.rejects(guard.callTool("send_mail", { to: ANN }, { signal: control.signal }), {
      name: "AbortError",
    });
    if (where !== "govern") await isHeld;
    await guard.emit("so that the call has reached the gate");
    control.abort();
    await call;
    await guard.emit("so that the gate has heard");
    assert.deepEqual([rig.requests(), rig.sent], [[], []]);
  }
});

rigged("aborting a running call records an unknown outcome", async (rig) => {
  const control = new AbortController();
  const execute = (_, { signal }) => (control.abort(), signal.throwIfAborted());
  const guard = await rig.open({ tools: { slow: { grade: 0, execute } } });
  await assert.rejects(guard.callTool("slow", {}, { signal: control.signal }), { name: "AbortError" });
  await guard.emit("so that the gate has heard");
  assert.match(rig.log(), /"unknown"/);
});

rigged("a gate that dies fails the waiting call and every later one", async (rig) => {
  const [isHeld, on_hold] = holding();
  const tools = { ...signed(rig), quiet: { ...rig.tools.send_mail, grade: 0 } };
  const [guard, kill] = await rig.openMortal({ tools, wait_ms: 60_000, on_hold });
  const waiting = assert.rejects(guard.callTool("send_mail", { to: ANN }), GateError);
  await isHeld;
  await Promise.all([waiting, kill()]);
  await assert.rejects(guard.callTool("quiet", { to: ANN }), /has ended/);
  assert.deepEqual(rig.sent, []);
});

rigged("a closed guard runs nothing", async (rig) => {
  const guard = await rig.open();
  await guard.close();
  await assert.rejects(guard.callTool("send_mail", { to: ANN }), /closed/);
  assert.deepEqual(rig.sent, []);
});

rigged("a guard that cannot open says why", async () => {
  for (const [config, words] of [
    [{ binary: "/no/such/lodestar" }, /could not be started/],
    [{ binary: "/bin/echo" }, /not Lodestar's protocol/],
    [{ config: "missing.json" }, /missing.json/],
    [{ wait: 1 }, /no option `wait`/],
    [{ policy_gate: () => true }, /autoApprovePolicy/],
  ]) {
    await assert.rejects(Guard.open(config), words);
  }
});

rigged("installed alone, it finds its platform package and not the path, and lets the program end", () => {
  for (const name of ["dist", "package.json"]) {
    cpSync(join(ROOT, "sdk/typescript", name), join("node_modules/lodestar-guard", name), {
      recursive: true,
    });
  }
  const program =
    'const { Guard } = await import("lodestar-guard"); await (await Guard.open()).emit("left open")';
  const env = { HOME: process.env.HOME, PATH: dirname(BINARY) };
  const run = () =>
    execFileSync(process.execPath, ["--input-type=module", "-e", program], {
      env,
      stdio: "pipe",
      timeout: 60_000,
    });
  assert.throws(run, /is not installed/);
  const folder = `node_modules/lodestar-guard-${process.platform}-${process.arch}/bin`;
  mkdirSync(folder, { recursive: true });
  symlinkSync(BINARY, join(folder, "lodestar"));
  run();
});
