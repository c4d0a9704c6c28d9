// A call's way through the gate's protocol.

import { AsyncLocalStorage } from "node:async_hooks";

import { type Attributes, Held, NotJson, type Refusal, Refused } from "./errors.js";
import { attributesOf, maskAttributes, maskedError, textOf, wholeTextOf } from "./errors.js";
import type { Gate, Message } from "./gate.js";
import type { Awaitable, Called, Config, Grade, Level, Observation, Observed, Tools } from "./types.js";
import { restore, snapshot } from "./values.js";

export interface Call<Args = unknown> {
  tool: string;
  args: Args;
  grade?: Level | Grade;
  precondition?: (args: Args) => Awaitable<boolean>;
  decision?: string;
  signal?: AbortSignal;
  /** The framework's own. */
  id?: string;
  /** The coding agent whose names `tool` and `args` have. */
  client?: string;
  cwd?: string;
}

const UNMET = "its precondition does not hold";
const DAY_MS = 24 * 60 * 60 * 1000;

/** Set in a tool, and in all that it starts. An agent there gets its prompt from a model, and not from the user. */
export const insideTool = new AsyncLocalStorage<true>();

export class Session {
  /** The calls whose tools are running. */
  readonly running = new Set<unknown>();
  /** Each tool's grade as text, and the request that gives it until that is answered. */
  readonly #registered = new Map<string, { grade: string; pending?: Promise<unknown> }>();

  constructor(
    readonly gate: Gate,
    readonly config: Config<Tools>,
  ) {}

  async request(type: string, fields: object): Promise<Message> {
    return this.gate.ask({ type, id: this.gate.nextId(), ...fields });
  }

  async prompt(text: string, isDoubted = false, client?: string): Promise<void> {
    const author = isDoubted || insideTool.getStore() ? "machine" : "user";
    await this.request("prompt", { text, author, client });
  }

  withdraw(request_id: string): void {
    this.gate.post({ type: "withdraw", id: this.gate.nextId(), request_id });
  }

  async observe<Content>(observation: Observation<Content>): Promise<Observed<Content>> {
    const reply = await this.request("observe", { ...observation, echo: false });
    const content = observation.content as Content;
    return {
      content: "content" in reply ? restore(content, reply.content) : content,
      said: (reply.said ?? undefined) as string | undefined,
      claims: (reply.claims ?? []) as string[],
    };
  }

  /** Throws `Refused` unless the call may run. `usualWait` applies if the program set no `wait_ms`. */
  async admit<Args>(asked: Call<Args>, usualWait = 0): Promise<Permit<Args>> {
    const call = { ...asked, args: snapshot(asked.args) as Args };
    const { tool, args, decision, client, cwd, signal } = call;
    const registering = this.#register(call);
    if (registering) await registering;
    const isConditional = Boolean(call.precondition) || this.config.precondition_checker !== undefined;
    if (isConditional && !(await this.#holds(call, args)))
      throw refusedHere(call, "precondition_failed", UNMET);
    const fields = { tool, args, decision, correlation_id: call.id, client, cwd };
    let reply = await this.#askToRun("govern", fields, signal);
    const wasHeld = reply.phase === "pending_approval";
    if (wasHeld) reply = await this.#settle(refusal(reply, call) as Held, usualWait, signal);
    if (reply.type !== "run_tool") {
      signal?.throwIfAborted();
      throw refusal(reply, call);
    }
    const permit = new Permit(this, call, reply);
    try {
      if (wasHeld && isConditional && !(await this.#holds(call, permit.args))) {
        throw refusedHere(call, "precondition_failed", UNMET, reply.action_id as string);
      }
      signal?.throwIfAborted();
    } catch (error) {
      permit.skip(signal?.aborted ? "the caller left" : UNMET);
      throw error;
    }
    return permit;
  }

  #register<Args>({ tool, grade: own, client }: Call<Args>): Promise<unknown> | undefined {
    const { grades = {} } = this.config;
    const grade = own ?? (Object.hasOwn(grades, tool) ? grades[tool] : undefined);
    const known = this.#registered.get(tool);
    if (known && (grade === undefined || JSON.stringify(grade) === known.grade)) return known.pending;
    if (client && grade === undefined) return undefined;
    const fields = { name: tool, client, [typeof grade === "number" ? "level" : "grade"]: grade };
    const entry: { grade: string; pending?: Promise<unknown> } = { grade: JSON.stringify(grade) };
    entry.pending = this.request("register_tool", fields).then(() => (entry.pending = undefined));
    this.#registered.set(tool, entry);
    return entry.pending;
  }

  async #holds<Args>(call: Call<Args>, args: Args): Promise<boolean> {
    const { config } = this;
    if (config.precondition_checker && (await config.precondition_checker(call.tool, args)) !== true)
      return false;
    return !call.precondition || (await call.precondition(args)) === true;
  }

  #askToRun(type: string, fields: object, signal: AbortSignal | undefined): Promise<Message> {
    signal?.throwIfAborted();
    const id = this.gate.nextId();
    const reply = this.gate.ask({ type, id, ...fields, echo: false, timeout_ms: 0 });
    // Only a `resume` waits for a person. The reply to a `govern` is worth having, to undo what it began.
    if (!signal || type === "govern") return reply;
    const cancel = () => this.gate.post({ type: "cancel", id });
    signal.addEventListener("abort", cancel);
    return reply.finally(() => signal.removeEventListener("abort", cancel));
  }

  async #settle(held: Held, usualWait: number, signal: AbortSignal | undefined): Promise<Message> {
    const { config } = this;
    const { request_id, action_id } = held;
    try {
      const answer = await unlessAborted(signal, async () => {
        await config.on_hold?.(held);
        return config.approval_resolver?.(held);
      });
      const wait_ms = Math.round(Math.min(config.wait_ms ?? usualWait, DAY_MS));
      return await this.#askToRun("resume", { request_id, action_id, answer, wait_ms }, signal);
    } catch (error) {
      this.withdraw(request_id);
      throw error;
    }
  }
}

/** Leave to run one call. The gate waits to be told how it ended. */
export class Permit<Args = unknown> {
  /** Exactly those that were judged, with any mask turned back into its secret. */
  readonly args: Args;
  readonly #session: Session;
  readonly #call: Pick<Call, "tool" | "args" | "signal">;
  readonly #id: number;

  constructor(session: Session, call: Call<Args>, reply: Message) {
    this.#session = session;
    this.#call = call;
    this.#id = reply.id as number;
    this.args = "args" in reply ? restore(call.args, reply.args) : call.args;
  }

  /** Runs the tool, or one step of it. An error is recorded and masked; a result must go on to `finish`. */
  async run<Output>(body: (args: Args) => Awaitable<Output>): Promise<Output> {
    this.#session.gate.throwIfEnded();
    let failure: unknown;
    this.#session.running.add(this);
    try {
      return await insideTool.run(true, body, this.args);
    } catch (error) {
      failure = error;
    } finally {
      this.#session.running.delete(this);
    }
    if (this.#call.signal?.aborted) {
      this.cancel();
      this.#call.signal.throwIfAborted();
    }
    const [text, attributes] = [wholeTextOf(failure), attributesOf(failure)];
    const reply = await this.fail(text, attributes);
    const isMasked = maskAttributes(failure, attributes, (reply.attributes ?? []) as Attributes[]);
    throw isMasked && reply.reason === text ? failure : maskedError(reply.reason as string);
  }

  /** Records the result, and gives it back as the model may see it. */
  async finish<Output>(output: Output): Promise<Called<Output>> {
    let asked;
    try {
      asked = this.#session.gate.ask({ type: "tool_result", id: this.#id, output });
    } catch (error) {
      this.cancel();
      throw new NotJson(`${this.#call.tool} ran, but its result is withheld: ${textOf(error)}`);
    }
    const reply = await asked;
    if (reply.phase !== "completed") throw refusal(reply, this.#call);
    return {
      output: "output" in reply ? restore(output, reply.output) : output,
      action_id: reply.action_id as string,
      said: (reply.said ?? undefined) as string | undefined,
    };
  }

  /** Records that the tool threw. The reply has both as the model may see them. */
  async fail(message: string, attributes?: Attributes[]): Promise<Message> {
    const reply = await this.#session.gate.ask({ type: "tool_error", id: this.#id, message, attributes });
    if (reply.kind !== "execution_failed") throw refusal(reply, this.#call);
    return reply;
  }

  /** Records that the tool was not started. */
  skip(reason: string): void {
    this.#session.gate.post({ type: "tool_skipped", id: this.#id, reason });
  }

  /** Records that the outcome is unknown, unless one has been recorded. */
  cancel(): void {
    this.#session.gate.post({ type: "cancel", id: this.#id });
  }
}

function refusal(reply: Message, call: Pick<Call, "tool" | "args">): Refused {
  if (reply.phase === "completed") {
    return refusedHere(
      call,
      "approval_required",
      "an identical call has used the grant, and this one did not run",
    );
  }
  return new (reply.phase === "pending_approval" ? Held : Refused)(
    reply as Message & Refusal,
    call.tool,
    call.args,
  );
}

function refusedHere(
  { tool, args }: Pick<Call, "tool" | "args">,
  kind: string,
  reason: string,
  action_id?: string,
): Refused {
  return new Refused(
    { kind, reason, action_id, message: `Lodestar stopped ${tool} (${kind}): ${reason}` },
    tool,
    args,
  );
}

function unlessAborted<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason as Error);
    signal?.addEventListener("abort", abort);
    void work()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}
