// A session as a program sees it.

import { resolve } from "node:path";

import { GateError, LodestarError } from "./errors.js";
import { Gate, findBinary } from "./gate.js";
import { Session } from "./session.js";
import type * as Types from "./types.js";
import type { AnyTools, Config, Level, Tool, Tools } from "./types.js";

type ArgsOf<T> = T extends { execute(args: infer Args, options: never): unknown } ? Args : never;
type OutputOf<T> = T extends { execute(args: never, options: never): infer Output } ? Awaited<Output> : never;

/** A misspelt key must not pass for one that was left out. */
const KEYS: Record<keyof Config, true> = {
  tools: true,
  prompt: true,
  grades: true,
  wait_ms: true,
  on_hold: true,
  approval_resolver: true,
  approver_id: true,
  approver_key: true,
  precondition_checker: true,
  trust_user_messages: true,
  config: true,
  policy_gate: true,
  session_id: true,
  project_id: true,
  actor_id: true,
  default_scope: true,
  default_sensitivity: true,
  root: true,
  log_root: true,
  binary: true,
};

/** For adapters. */
export let sessionOf: <T extends Tools>(guard: Guard<T>) => Session;

/** One session, for one conversation. Its methods may be called concurrently. */
export class Guard<T extends Tools = AnyTools> {
  readonly #session: Session;

  static {
    sessionOf = (guard) => guard.#session;
  }

  private constructor(
    session: Session,
    /** For `lodestar report`. */
    readonly session_id: string,
    readonly log_root: string,
  ) {
    this.#session = session;
  }

  /** Starts a gate. `close` ends it, as does `await using`. */
  static async open<T extends Tools = AnyTools>(config: Config<T> = {}): Promise<Guard<T>> {
    check(config);
    const binary = config.binary ?? findBinary();
    const gate = new Gate(binary.includes("/") ? resolve(binary) : binary, flags(config), config.root);
    const session = new Session(gate, config);
    try {
      const ready = await gate.ready;
      if (ready.protocol !== 1) {
        throw new GateError("this `lodestar` speaks another protocol; use the one of this package's version");
      }
      if (config.prompt) await session.prompt(config.prompt);
      return new Guard(session, ready.session_id as string, ready.log_root as string);
    } catch (error) {
      gate.post({ type: "shutdown" });
      throw error;
    }
  }

  /** Judges a call, runs it if it may, and gives the result with secrets masked. Otherwise it throws `Refused`. */
  async callTool<Name extends keyof T & string>(
    name: Name,
    args: ArgsOf<T[Name]>,
    { decision_id, signal }: Types.CallOptions = {},
  ): Promise<Types.Called<OutputOf<T[Name]>>> {
    const { tools = {} } = this.#session.config;
    // A model may ask for any name, such as `constructor`.
    if (!Object.hasOwn(tools, name))
      throw new LodestarError(`there is no tool ${JSON.stringify(name)} in \`tools\``);
    const tool = tools[name] as Tool<typeof args, OutputOf<T[Name]>>;
    const precondition = tool.precondition?.bind(tool);
    const call = { tool: name, args, grade: tool.grade, precondition, decision: decision_id, signal };
    const permit = await this.#session.admit(call);
    return permit.finish(await permit.run((judged) => tool.execute(judged, { signal })));
  }

  /** Records the user's own words. Never pass it text that was only read. */
  prompt(text: string): Promise<void> {
    return this.#session.prompt(text);
  }

  /** Records what reached the program other than through a tool. */
  ingestObservation<Content = undefined>(
    observation: Types.Observation<Content>,
  ): Promise<Types.Observed<Content>> {
    return this.#session.observe(observation);
  }

  /** Records a choice and the beliefs behind it, and gives the id that `callTool` takes as `decision_id`. */
  async recordDecision(decision: Types.Decision): Promise<string> {
    return (await this.#session.request("decide", decision)).decision as string;
  }

  /** Records a note. Nothing is concluded from it. */
  async emit(kind: string, payload?: unknown): Promise<void> {
    await this.#session.request("emit", { kind, payload });
  }

  /** Searches the project's supported beliefs. */
  async recall(query = "", options: Types.RecallOptions = {}): Promise<Types.Recalled> {
    const reply = await this.#session.request("recall", { query, ...options });
    const { beliefs, contradictions, unverified_withheld } = reply;
    return { beliefs, contradictions, unverified_withheld } as Types.Recalled;
  }

  /** Where one belief stands now. This is for the program; give the model what `recall` returns. */
  async belief(id: string): Promise<Types.Belief> {
    return (await this.#session.request("belief", { belief: id })).belief as Types.Belief;
  }

  /** Seals the log. A held call's request stays open. */
  close(): Promise<void> {
    return this.#session.gate.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

export interface Run<Result> {
  result: Result;
  session_id: string;
  log_root: string;
}

/** Gives a function that runs `loop` in a session of its own, which ends when the loop does. */
export function wrap<Result, T extends Tools = AnyTools>(
  loop: (context: Guard<T>) => Types.Awaitable<Result>,
): (config?: Config<T>) => Promise<Run<Result>> {
  return async (config) => {
    const guard = await Guard.open(config);
    try {
      return { result: await loop(guard), session_id: guard.session_id, log_root: guard.log_root };
    } finally {
      await guard.close();
    }
  };
}

/** For `policy_gate`: levels up to this one run, L4 is held, and the rest are denied. */
export function autoApprovePolicy(policy: { auto_approve_up_to: Level }): { auto_approve_up_to: Level } {
  return { auto_approve_up_to: policy.auto_approve_up_to };
}

function check(config: Config<Tools>): void {
  const unknown = Object.keys(config).find((key) => !Object.hasOwn(KEYS, key));
  if (unknown)
    throw new TypeError(`a guard has no option \`${unknown}\`; it has ${Object.keys(KEYS).join(", ")}`);
  if (config.policy_gate && typeof config.policy_gate.auto_approve_up_to !== "number") {
    throw new TypeError(
      "`policy_gate` takes what `autoApprovePolicy` returns; write any other policy in a config",
    );
  }
  if (!((config.wait_ms ?? 0) >= 0)) throw new TypeError("`wait_ms` is a number of milliseconds, 0 or more");
}

function flags(config: Config<Tools>): string[] {
  const values = {
    config: config.config && resolve(config.config),
    session: config.session_id,
    project: config.project_id,
    actor: config.actor_id,
    scope: config.default_scope && `${config.default_scope.level}:${config.default_scope.identifier}`,
    sensitivity: config.default_sensitivity,
    "auto-approve-up-to": config.policy_gate?.auto_approve_up_to,
    "log-root": config.log_root && resolve(config.log_root),
    resolver: config.approval_resolver && (config.approver_id ?? "program"),
    "resolver-key": config.approver_key && resolve(config.approver_key),
  };
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}=${value}`],
  );
}
