// The agent and the person of the conformance suite's client scenarios. The agent speaks only the
// legacy protocol, on a pipe, so all of HTTP, OAuth and the stateless protocol is Lodestar's work.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const MAX_LOGINS = 3;
const { LODESTAR: lodestar = "", MCP_CONFORMANCE_SCENARIO: scenario = "" } = process.env;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const home = mkdtempSync(`${process.cwd()}/home-`);
const options = { cwd: home, env: { HOME: home } };

const document = scenario === "auth/basic-cimd" ? "https://conformance-test.local/client-metadata.json" : undefined;
const server = {
  name: "suite",
  url: process.argv.at(-1),
  protocol: process.env.MCP_CONFORMANCE_PROTOCOL_VERSION === "2026-07-28" ? "stateless" : "legacy",
  oauth: { client_id: context.client_id ?? document, client_secret: context.client_secret },
};
const config = { downstream_servers: [server], tool_defaults: { "mcp.*": JSON.parse(process.env.GRADE ?? "") } };
writeFileSync(`${home}/c.json`, JSON.stringify(config));

/** @param {{requestedSchema: {properties: Record<string, {default?: unknown}>}}} form */
function filledIn(form) {
  const fields = Object.entries(form.requestedSchema.properties);
  return { action: "accept", content: Object.fromEntries(fields.map(([name, field]) => [name, field.default ?? true])) };
}

/** Uses all that the server offers, and says whether a login was asked for. */
async function work() {
  const proxy = spawn(lodestar, ["guard", "wrap", "-c", "c.json", "--url", `${server.url}`], options);
  const closed = once(proxy, "close");
  const lines = createInterface(proxy.stdout)[Symbol.asyncIterator]();
  let said = "";
  let id = 0;
  proxy.stderr.on("data", (text) => (said += text));
  proxy.stdin.on("error", () => {});
  const send = (/** @type {object} */ message) => proxy.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const ask = async (/** @type {string} */ method, params = {}) => {
    send({ id: ++id, method, params });
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      said += `${line.value}\n`;
      const message = JSON.parse(line.value);
      if (message.method === "elicitation/create") send({ id: message.id, result: filledIn(message.params) });
      if (message.id === id && !message.method) return message.result ?? {};
    }
    return {};
  };

  const clientInfo = { name: "agent", version: "1" };
  const hello = { protocolVersion: "2025-11-25", capabilities: { elicitation: {}, roots: {}, sampling: {} }, clientInfo };
  const { capabilities = {} } = await ask("initialize", hello);
  send({ method: "notifications/initialized" });
  /** @type {{tools?: {name: string, inputSchema: object}[]}} */
  const { tools = [] } = await ask("tools/list");
  const everything = { a: 2, b: 3, schema: tools[0]?.inputSchema };
  for (const call of context.toolCalls ?? tools.map(({ name }) => ({ name, arguments: everything }))) {
    await ask("tools/call", call);
  }
  for (const { uri } of (capabilities.resources && (await ask("resources/list")).resources) ?? []) {
    await ask("resources/read", { uri });
  }
  for (const { name } of (capabilities.prompts && (await ask("prompts/list")).prompts) ?? []) {
    await ask("prompts/get", { name });
  }
  proxy.stdin.end();
  await closed;
  console.error(said);
  return said.includes("lodestar guard login suite");
}

async function logIn() {
  const how = scenario.startsWith("auth/client-credentials") ? "--client-credentials" : "--no-browser";
  const login = spawn(lodestar, ["guard", "login", "suite", "-c", "c.json", how], options);
  const closed = once(login, "close");
  for await (const line of createInterface(login.stderr)) {
    console.error(line);
    if (line.startsWith("  http")) await fetch(line.trim());
  }
  const [code] = await closed;
  if (code !== 0) process.exit(1);
}

for (let logins = 0; await work(); logins++) {
  if (logins === MAX_LOGINS) process.exit(1);
  await logIn();
}
