// The Vercel AI SDK: `generateText({ model, tools: govern(guard, tools) })`.

import { isDeepStrictEqual } from "node:util";

import type { ModelMessage, Tool, ToolExecutionOptions, ToolSet } from "ai";

import { Conversation, type Read } from "./conversation.js";
import { Held, LodestarError, Refused } from "./errors.js";
import type { Guard } from "./guard.js";
import { Permit } from "./session.js";
import type { Tools } from "./types.js";

export interface Options {
  /** The tools with no `execute`, which a provider or a browser runs, that may run unjudged. */
  unseen?: readonly string[];
  /** Whether a held call becomes a request for approval, as by default, or an error that the model is told. */
  pause?: boolean;
}

type ModelOutput = Awaited<ReturnType<NonNullable<Tool["toModelOutput"]>>>;
type Asked = Pick<ToolExecutionOptions, "toolCallId" | "messages" | "abortSignal">;

/** A copy of `tools` whose calls are judged. */
export function govern<S extends ToolSet, T extends Tools>(
  guard: Guard<T>,
  tools: S,
  options: Options = {},
): S {
  const talk = Conversation.of(guard);
  const unseen: Read[] = [];
  const governed = Object.entries(tools).map(([name, tool]): [string, Tool] => {
    if (tool.execute)
      return [name, governedTool(talk, name, tool as Tool<unknown, unknown>, unseen, options.pause ?? true)];
    if (!options.unseen?.includes(name)) {
      throw new LodestarError(
        `Lodestar cannot judge the calls of "${name}", which has no \`execute\`; remove the tool, ` +
          `or pass { unseen: ["${name}"] } to let it run unjudged`,
      );
    }
    unseen.push({
      id: `unseen ${name}`,
      content: `The model may read the results of ${name}, which are not recorded.`,
    });
    return [name, tool];
  });
  return Object.fromEntries(governed) as S;
}

function governedTool(
  talk: Conversation,
  name: string,
  tool: Tool<unknown, unknown>,
  unseen: Read[],
  pauses: boolean,
): Tool {
  /** What `needsApproval` found, until `execute` takes it. */
  const verdicts = new Map<string, { input: unknown; verdict: Permit | Refused }>();
  /** What the tool's `toModelOutput` made of each result, masked. */
  const forModel = new Map<string, { output: unknown; sent: ModelOutput }>();

  async function admit(input: unknown, { toolCallId, messages, abortSignal }: Asked): Promise<Permit> {
    await talk.catchUp([...unseen, ...history(messages)]);
    return talk.admit({ tool: name, args: input, id: toolCallId, signal: abortSignal });
  }

  async function take(input: unknown, asked: Asked): Promise<Permit> {
    const kept = verdicts.get(asked.toolCallId);
    verdicts.delete(asked.toolCallId);
    if (kept && isDeepStrictEqual(kept.input, input) && !asked.abortSignal?.aborted) {
      if (kept.verdict instanceof Refused) throw kept.verdict;
      return kept.verdict;
    }
    if (kept?.verdict instanceof Permit) kept.verdict.skip("the framework did not run it");
    return admit(input, asked);
  }

  const needsApproval: Tool<unknown, unknown>["needsApproval"] = async (input, asked) => {
    // The SDK drops an approved call unless this says again that it needs approval. `execute` then asks the gate.
    if (isAnswered(asked)) return true;
    if (
      typeof tool.needsApproval === "function" ? await tool.needsApproval(input, asked) : tool.needsApproval
    )
      return true;
    if (!pauses) return false;
    try {
      verdicts.set(asked.toolCallId, { input, verdict: await admit(input, asked) });
    } catch (error) {
      if (error instanceof Held) {
        talk.paused.set(asked.toolCallId, error.request_id);
        return true;
      }
      if (error instanceof Refused) verdicts.set(asked.toolCallId, { input, verdict: error });
      // Anything else is met again in `execute`, where it fails this call alone.
    }
    return false;
  };

  /** `toModelOutput` can read more than a result's fields, so it runs first, and both are masked. */
  async function finish(permit: Permit, toolCallId: string, output: unknown): Promise<unknown> {
    const convert = tool.toModelOutput?.bind(tool);
    if (!convert) return (await permit.finish(output)).output;
    const sent = await permit.run((input) => convert({ toolCallId, input, output }));
    const { output: shown } = await permit.finish({ output, sent });
    forModel.set(toolCallId, shown);
    return shown.output;
  }

  /** Each preliminary value, and then the last again as the result. All are masked. */
  async function* outputs(
    input: unknown,
    asked: ToolExecutionOptions,
    showsProgress: boolean,
  ): AsyncGenerator<unknown> {
    const permit = await take(input, asked);
    let isFinished = false;
    try {
      let output = await permit.run((args) => tool.execute?.(args, asked));
      if (typeof output === "object" && output !== null && Symbol.asyncIterator in output) {
        const steps = (output as AsyncIterable<unknown>)[Symbol.asyncIterator]();
        output = undefined;
        try {
          for (let step; !(step = await permit.run(() => steps.next())).done; output = step.value) {
            if (showsProgress)
              yield (await talk.session.observe<unknown>({ source: name, content: step.value })).content;
          }
        } finally {
          await steps.return?.();
        }
      }
      const shown = await finish(permit, asked.toolCallId, output);
      isFinished = true;
      yield shown;
    } finally {
      if (!isFinished) permit.cancel();
    }
  }

  // The SDK must be told at once whether there is a stream, before the gate has been asked.
  const streams = Object.prototype.toString.call(tool.execute) === "[object AsyncGeneratorFunction]";
  const execute = (input: unknown, asked: ToolExecutionOptions): unknown => {
    const all = outputs(input, asked, streams);
    return streams ? all : all.next().then((first): unknown => first.value);
  };
  const convert = tool.toModelOutput?.bind(tool);
  const toModelOutput: typeof convert =
    convert &&
    ((result) => {
      const kept = forModel.get(result.toolCallId);
      // Any other result comes from a stored conversation.
      return kept && Object.is(kept.output, result.output) ? kept.sent : convert(result);
    });
  return { ...tool, needsApproval, execute, toModelOutput };
}

function* history(messages: ModelMessage[]): Generator<string | Read> {
  for (const { role, content } of messages) {
    if (role === "user") {
      yield typeof content === "string"
        ? content
        : content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    } else if (typeof content !== "string") {
      for (const part of content)
        if (part.type === "tool-result") yield { id: part.toolCallId, content: part.output };
    }
  }
}

/** Whether the last message answers a request to approve this call. */
function isAnswered({ toolCallId, messages }: Asked): boolean {
  const last = messages.at(-1);
  if (last?.role !== "tool") return false;
  const answered = last.content.flatMap((part) =>
    part.type === "tool-approval-response" ? [part.approvalId] : [],
  );
  return messages.some(
    ({ role, content }) =>
      role === "assistant" &&
      typeof content !== "string" &&
      content.some(
        (part) =>
          part.type === "tool-approval-request" &&
          part.toolCallId === toolCallId &&
          answered.includes(part.approvalId),
      ),
  );
}
