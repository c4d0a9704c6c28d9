// The official SDK as a client. Its one argument is JSON: the server to start, and the SDK methods
// to call, each with its params. It prints each outcome, and what the server sent unasked.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";

const { server, root, steps } = JSON.parse(process.argv[1]);
const capabilities = { roots: {}, sampling: {}, elicitation: { form: {} } };
const client = new Client({ name: "sdk-client", version: "1" }, { capabilities });

/** @type {unknown[]} */
const progress = [];
client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: root }] }));
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "alice" } }));
client.setRequestHandler(CreateMessageRequestSchema, () => ({
  model: "scripted",
  role: "assistant",
  content: { type: "text", text: "a sampled answer" },
}));

await client.connect(new StdioClientTransport(server));
const outcomes = [];
for (const [method, params] of steps) {
  const onprogress = (/** @type {unknown} */ report) => progress.push(report);
  const call =
    method === "callTool" ? client.callTool(params, undefined, { onprogress }) : Reflect.get(client, method).call(client, params);
  outcomes.push(await call.catch((/** @type {Error} */ error) => ({ thrown: error.message })));
}
console.log(JSON.stringify({ identity: client.getServerVersion(), instructions: client.getInstructions(), outcomes, progress }));
await client.close();
