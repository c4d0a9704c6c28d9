// What a program gives a guard, and what it gets back. Fields are named as they are in a config and in the log.

import type { Held } from "./errors.js";

export type Awaitable<T> = T | PromiseLike<T>;

export type Level = 0 | 1 | 2 | 3 | 4 | 5;

/** How much harm a tool can do, as a config writes it. A level stands for its usual grade. */
export interface Grade {
  required_trust_level: Level;
  reversibility: "reversible" | "compensable" | "irreversible";
  sandbox: "read" | "write-isolated" | "write-local" | "controlled-shell" | "controlled-network";
  blast_radius?: "self" | "session" | "project" | "external";
  permissions?: readonly string[];
  output?: "trusted" | "untrusted";
  destructive?: boolean;
  targets?: readonly string[];
  prose?: readonly string[];
}

export interface Tool<Args = never, Output = unknown> {
  /** Without one here, in `grades` or in the config, it is judged as any ungraded tool is. */
  grade?: Level | Grade;
  /** Checked before a call is judged, and again after a hold. */
  precondition?(args: Args): Awaitable<boolean>;
  execute(args: Args, options: { signal?: AbortSignal }): Awaitable<Output>;
}

export type Tools = Record<string, Tool>;

/** Tools whose types the caller has not stated. */
export type AnyTools = Record<string, Tool<Record<string, unknown>>>;

/** What a person said of a held call. The reason for a denial reaches the agent. */
export interface Answer {
  verdict: "grant" | "deny";
  reason?: string;
}

export type Sensitivity = "public" | "internal" | "confidential" | "secret";

export interface Config<T extends Tools = AnyTools> {
  /** For `callTool`, by name. */
  tools?: T;
  /** The user's own words, which vouch for the targets in them. */
  prompt?: string;
  /** For a framework's tools, by name. The config file's grades beat these. */
  grades?: Record<string, Level | Grade>;
  /** How long a held call waits for a signature. */
  wait_ms?: number;
  /** Is told of each held call. */
  on_hold?(held: Held): unknown;
  /** Asks a person about a held call. Its answer is signed as `approver_id`. */
  approval_resolver?(held: Held): Awaitable<Answer | undefined>;
  approver_id?: string;
  /** A key file for the resolver's answers, if not a key made for this session. */
  approver_key?: string;
  /** A precondition of every call. */
  precondition_checker?(tool: string, args: unknown): Awaitable<boolean>;
  /** Whether adapters report a framework's user messages as the user's own words. They do by default. */
  trust_user_messages?: boolean;
  /** A config file to use instead of the user's and the project's. */
  config?: string;
  /** From `autoApprovePolicy`, instead of the config's policy. */
  policy_gate?: { auto_approve_up_to: Level };
  /** The session to start or continue. */
  session_id?: string;
  project_id?: string;
  actor_id?: string;
  default_scope?: { level: string; identifier: string };
  default_sensitivity?: Sensitivity;
  /** The project's folder, if not the working folder. */
  root?: string;
  log_root?: string;
  /** The `lodestar` to start, if not this package's own. */
  binary?: string;
}

export interface CallOptions {
  /** From `recordDecision`. The call is judged on how the beliefs behind it stand. */
  decision_id?: string;
  /** Withdraws the call if it is held, and is passed to the tool. */
  signal?: AbortSignal;
}

export interface Called<Output> {
  /** With secrets masked. */
  output: Output;
  action_id: string;
  /** The belief that stands for what the output says. It is unverified. */
  said?: string;
}

export type Claim = ({ statement: string } | { subject: string; relation: string; object: string }) & {
  origin?: string;
};

export interface Observation<Content = unknown> {
  source: string;
  /** It counts as an untrusted read. */
  content?: Content;
  claims?: Claim[];
  /** What evidence it is for its claims. The default is `external_document`. */
  quality?: "external_document" | "model_inference" | "direct_observation";
}

export interface Observed<Content> {
  /** With secrets masked. */
  content: Content;
  said?: string;
  /** One belief for each claim. */
  claims: string[];
}

export interface Decision {
  question: string;
  choice: string;
  beliefs?: string[];
}

export type Belief = Record<string, unknown>;

export interface RecallOptions {
  /** Whether to include what was only read. */
  unverified?: boolean;
  ceiling?: Sensitivity;
  limit?: number;
}

export interface Recalled {
  beliefs: Belief[];
  contradictions: Belief[];
  unverified_withheld: number;
}
