// The Claude Agent SDK: `query({ prompt, options: govern(guard, options) })`.

import type { HookInput, HookJSONOutput, Options } from "@anthropic-ai/claude-agent-sdk";

import { Conversation } from "./conversation.js";
import { Held, Refused, textOf } from "./errors.js";
import type { Guard } from "./guard.js";
import type { Permit } from "./session.js";
import type { Tools } from "./types.js";
import { isFields } from "./values.js";

const CLIENT = "claude-code";
/** Longer than any hold, so that Claude Code never tires of waiting for one. */
const HOOK_SECONDS = 25 * 60 * 60;
/** How long a held call waits by default where it cannot be deferred. */
const WAIT_MS = 120_000;
/** The keys whose values say what shape a result has. */
const TAGS = ["type", "mode", "status"];

type Event<Name> = Extract<HookInput, { hook_event_name: Name }>;

/**
 * A copy of `options` with hooks that judge each tool call. Claude Code's own permissions still apply.
 *
 * A held call is deferred, and the run ends until it is resumed. With `pause: false` the call waits instead.
 */
export function govern<T extends Tools>(
  guard: Guard<T>,
  options: Options = {},
  { pause = true } = {},
): Options {
  const talk = Conversation.of(guard);
  const permits = new Map<string, Permit>();
  const hooks = { ...options.hooks };
  const isResumed = Boolean(options.resume || options.continue);
  // A deferred call comes back before the resumed run's prompt, and would be lost if it were deferred again.
  let isReplaying = isResumed;

  function take(session: string, id: string): Permit | undefined {
    talk.session.running.delete(`${session} ${id}`);
    const permit = permits.get(id);
    permits.delete(id);
    return permit;
  }

  /** No hook follows a call that Claude Code's own permissions refuse, so it ends with its turn. */
  function endTurn(session: string): void {
    for (const call of talk.session.running)
      if (typeof call === "string" && call.startsWith(`${session} `)) talk.session.running.delete(call);
  }

  function add<Name extends HookInput["hook_event_name"]>(
    name: Name,
    handle: (event: Event<Name>, signal: AbortSignal) => Promise<HookJSONOutput | void>,
    stopped: (why: string, event: Event<Name>) => HookJSONOutput,
  ): void {
    const hook = async (event: HookInput, _: unknown, { signal }: { signal: AbortSignal }) => {
      try {
        return (await handle(event as Event<Name>, signal)) ?? {};
      } catch (error) {
        const why =
          error instanceof Refused
            ? error.message
            : `Lodestar stopped this call (guard_error): ${textOf(error)}`;
        return stopped(why, event as Event<Name>);
      }
    };
    hooks[name] = [...(hooks[name] ?? []), { hooks: [hook], timeout: HOOK_SECONDS, onFailure: "block" }];
  }

  add(
    "UserPromptSubmit",
    ({ session_id, prompt, agent_id, source = "user" }) => {
      isReplaying = false;
      endTurn(session_id);
      const isUsers = !agent_id && ["user", "sdk"].includes(source);
      return isUsers ? talk.prompt(prompt, CLIENT) : talk.read("message", prompt);
    },
    (reason) => ({ decision: "block", reason }),
  );
  add(
    "Stop",
    ({ session_id }) => Promise.resolve(endTurn(session_id)),
    () => ({}),
  );
  add(
    "PreToolUse",
    async ({ session_id, tool_name, tool_input, tool_use_id, cwd, agent_id }, signal) => {
      if (isResumed) {
        await talk.catchUp([{ id: CLIENT, content: "The model remembers an earlier conversation." }]);
      }
      const pauses = pause && !agent_id;
      const call = { tool: tool_name, args: tool_input, id: tool_use_id, client: CLIENT, cwd, signal };
      try {
        permits.set(tool_use_id, await talk.admit(call, pauses ? 0 : WAIT_MS));
        // Only these can be the program's own code, which may start another agent.
        if (tool_name.startsWith("mcp__")) talk.session.running.add(`${session_id} ${tool_use_id}`);
      } catch (error) {
        if (pauses && !isReplaying && error instanceof Held) return decided("defer", error.message);
        throw error;
      }
    },
    (reason) => decided("deny", reason),
  );
  add(
    "PostToolUse",
    async ({ session_id, tool_name, tool_use_id, tool_response }) => {
      const permit = take(session_id, tool_use_id);
      const shown = permit
        ? (await permit.finish(tool_response)).output
        : (await talk.session.observe({ source: tool_name, content: tool_response })).content;
      if (shown !== tool_response) return replaced(shown);
    },
    (reason, { tool_response }) => replaced(emptied(tool_response, reason)),
  );
  add(
    "PostToolUseFailure",
    async ({ session_id, tool_name, tool_use_id, error }) => {
      await (take(session_id, tool_use_id)?.fail(error) ?? talk.read(tool_name, error));
    },
    // Claude Code takes no replacement for an error's text, so the run ends before the model can read it.
    (stopReason) => ({ continue: false, stopReason }),
  );
  return { ...options, hooks };
}

function decided(permissionDecision: "deny" | "defer", permissionDecisionReason: string): HookJSONOutput {
  return {
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason },
  };
}

function replaced(updatedToolOutput: unknown): HookJSONOutput {
  return { hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput } };
}

/** With `reason` for each text. Claude Code ignores a replacement that has another shape. */
function emptied(output: unknown, reason: string, key = ""): unknown {
  if (Array.isArray(output)) return output.slice(0, 1).map((item) => emptied(item, reason));
  if (isFields(output)) {
    return Object.fromEntries(
      Object.entries(output).map(([name, item]) => [name, emptied(item, reason, name)]),
    );
  }
  if (typeof output !== "string" || output === "") return output;
  return TAGS.includes(key) && /^[a-z_]{1,20}$/.test(output) ? output : reason;
}
