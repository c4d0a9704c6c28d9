// A server of the official TypeScript SDK, over TLS, that speaks only the stateless protocol.
// It also stands in for an issuer that revokes a token. It prints its port.
// Usage: node sdk-server.mjs KEY CERTIFICATE
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { z } from "zod";

function build() {
  const server = new McpServer({ name: "typescript", version: "1" });
  // The SDK refuses a call whose header for this argument is missing or wrong.
  const inputSchema = z.object({ message: z.string().meta({ "x-mcp-header": "Message" }) });
  server.registerTool("echo", { inputSchema }, async ({ message }, { mcpReq }) => {
    const progressToken = mcpReq._meta?.progressToken;
    if (progressToken !== undefined) {
      await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress: 1 } });
    }
    return { content: [{ type: "text", text: `Echo: ${message}` }] };
  });
  return server;
}

const [key, cert] = process.argv.slice(-2).map((path) => readFileSync(path));
const serve = toNodeHandler(createMcpHandler(build, { legacy: "reject" }));
const listener = createServer({ key, cert }, async (request, response) => {
  if (request.url !== "/revoke") return serve(request, response);
  response.writeHead(new URLSearchParams(await text(request)).get("token") === "refresh-1" ? 200 : 400).end();
});
listener.listen(0, "127.0.0.1", () => {
  console.log(/** @type {import("node:net").AddressInfo} */ (listener.address()).port);
});
