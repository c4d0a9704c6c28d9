// The official TypeScript SDK as a server or a client of one era. See tests/cli/proxy/peers.rs.

import { setTimeout as pause } from "node:timers/promises";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { McpServer, acceptedContent, inputRequired } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";

const [role, era, job] = process.argv.slice(2);
const isStateless = era === "stateless";

/** @param {string} text */
const says = (text) => ({ content: [{ type: /** @type {const} */ ("text"), text }] });

function makeServer() {
  const store = new InMemoryTaskStore();
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 50 });
  const server = new McpServer({ name: "typescript", version: "1" }, { extensions: isStateless ? [tasks] : [] });
  const who = inputRequired.elicit({
    message: "Who?",
    requestedSchema: { type: "object", properties: { name: { type: "string" } } },
  });
  server.registerTool("greet", {}, (context) => {
    const answer = acceptedContent(context.mcpReq.inputResponses, "who");
    return answer ? says(`hello ${answer.name} in ${era}`) : inputRequired({ inputRequests: { who } });
  });
  server.registerTool("grow", {}, () => {
    server.registerTool("grown", {}, () => says("new"));
    return says("grew");
  });
  server.registerTool("work", {}, async (context) => {
    const task = await tasks.create(context);
    setTimeout(() => store.handle(task.taskId).complete(says("worked")), 20);
    return task;
  });
  return server;
}

/** @param {{command?: string[], url?: string, token?: string, tools: string[]}} job */
async function callTools({ command = [], url = "", token, tools }) {
  const tasks = new TasksClientExtension();
  const client = new Client(
    { name: "typescript", version: "1" },
    {
      capabilities: { elicitation: { form: {} } },
      extensions: isStateless ? [tasks] : [],
      versionNegotiation: { mode: isStateless ? { pin: "2026-07-28" } : "legacy" },
    },
  );
  /** @type {string[]} */
  const asked = [];
  client.setRequestHandler("elicitation/create", ({ params }) => {
    asked.push(params.message);
    return { action: "accept", content: { name: "alice" } };
  });
  const changed = new Promise((resolve) => client.setNotificationHandler("notifications/tools/list_changed", resolve));
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(
    url
      ? new StreamableHTTPClientTransport(new URL(url), { requestInit })
      : new StdioClientTransport({ command: command[0], args: command.slice(1) }),
  );
  if (isStateless) await client.listen({ toolsListChanged: true });

  const results = [];
  for (const name of tools) {
    while (!(await client.listTools()).tools.some((tool) => tool.name === name)) await pause(100);
    const outcome = isStateless && name.endsWith("work") ? await tasks.callTool({ name }) : undefined;
    if (outcome?.kind === "task") results.push(Reflect.get(await tasks.waitFor(outcome.task.taskId), "result"));
    else results.push(await client.callTool({ name }));
    if (name.endsWith("grow")) await changed;
  }
  console.log(JSON.stringify({ asked, results }));
  await client.close();
}

if (role === "client") await callTools(JSON.parse(job));
else if (isStateless) serveStdio(makeServer, { legacy: "reject" });
else await makeServer().connect(new StdioServerTransport());
