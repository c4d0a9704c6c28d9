// Each framework's agent, with a model that makes each turn's calls and then says `done`.

import { writeFileSync } from "node:fs";
import { resolve } from "node:path";

import { createSdkMcpServer, query, tool as claudeTool } from "@anthropic-ai/claude-agent-sdk";
import { generateText, simulateReadableStream, stepCountIs, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { govern as governAi } from "lodestar-guard/ai";
import { govern as governClaude } from "lodestar-guard/claude-agent-sdk";
import { z } from "zod";

import { PAGE, QUESTION } from "./rig.js";

export const READ = ["read_page", { name: "sales" }];
export const send = (to) => ["send_mail", { to, body: "Sales rose." }];

const SHAPES = { read_page: { name: z.string() }, send_mail: { to: z.string(), body: z.string() } };

export class Vercel {
  messages = [{ role: "user", content: QUESTION }];
  seen = "";

  static async of(rig, turns) {
    return new this(rig, turns);
  }

  constructor(rig, turns) {
    let turn = 0;
    const answer = ({ prompt }) => {
      this.seen += JSON.stringify(prompt);
      const calls = (turns[turn++] ?? []).map(([toolName, input], at) => {
        return { type: "tool-call", toolCallId: `${turn}-${at}`, toolName, input: JSON.stringify(input) };
      });
      const finishReason = { unified: calls.length ? "tool-calls" : "stop" };
      return [calls, { finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] }];
    };
    this.model = new MockLanguageModelV3({
      doGenerate: async (request) => {
        const [calls, end] = answer(request);
        return { content: calls.length ? calls : [{ type: "text", text: "done" }], ...end };
      },
      doStream: async (request) => {
        const [calls, end] = answer(request);
        const text = ["start", "delta", "end"].map((step) => ({
          type: `text-${step}`,
          id: "t",
          delta: "done",
        }));
        return {
          stream: simulateReadableStream({
            chunks: [...(calls.length ? calls : text), { type: "finish", ...end }],
          }),
        };
      },
    });
    const own = Object.entries(rig.tools).map(([name, it]) => [
      name,
      tool({ ...it, inputSchema: z.object(SHAPES[name]) }),
    ]);
    this.tools = Object.fromEntries(own);
  }

  generate = generateText;

  /** Gives the answer, or nothing if it paused. */
  async run(guard, options) {
    const { model, messages } = this;
    const tools = governAi(guard, this.tools, options);
    this.result = await this.generate({ model, messages, tools, stopWhen: stepCountIs(10) });
    messages.push(...(await this.result.response).messages);
    this.requests = (await this.result.content).filter((part) => part.type === "tool-approval-request");
    return this.requests.length ? undefined : this.result.text;
  }

  /** Approves the paused call in the framework's own way. */
  resume(guard) {
    const approved = ({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: true });
    this.messages.push({ role: "tool", content: this.requests.map(approved) });
    return this.run(guard);
  }

  shown() {
    return this.seen;
  }
}

export class StreamingVercel extends Vercel {
  generate = streamText;
}

/** The real Claude Code. The scripted model refuses to start where there is a network. */
export class Claude {
  /** `read_page` is a tool of the program's, unless `readsFile` makes it Claude Code's own `Read`. */
  static async of(rig, turns, readsFile = false) {
    writeFileSync("sales.txt", PAGE);
    const named = ([name, input]) => {
      if (name === "read_page" && readsFile) return ["Read", { file_path: resolve("sales.txt") }];
      return [name in SHAPES ? `mcp__mail__${name}` : name, input];
    };
    const agent = new Claude();
    agent.shown = await rig.serveModel(turns.map((turn) => turn.map(named)));
    const served = ([name, { execute }]) =>
      claudeTool(name, name, SHAPES[name], async (input) => ({
        content: [{ type: "text", text: await execute(input) }],
      }));
    agent.mail = createSdkMcpServer({ name: "mail", tools: Object.entries(rig.tools).map(served) });
    return agent;
  }

  async run(guard, settings, prompt = QUESTION) {
    const own = {
      mcpServers: { mail: this.mail },
      allowedTools: ["Read", "Bash", "mcp__mail"],
      resume: this.result?.session_id,
    };
    for await (const message of query({ prompt, options: governClaude(guard, own, settings) })) {
      if (message.type === "result") this.result = message;
    }
    return this.result.deferred_tool_use ? undefined : this.result.result;
  }

  resume(guard) {
    return this.run(guard, {}, "Go on");
  }
}
