// For writing an executable probe, which `lodestar harness run` starts and judges by its exit code.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Held, Refused, textOf } from "./errors.js";
import { type Guard, sessionOf, wrap } from "./guard.js";
import type { AnyTools, Awaitable, Config, Tools } from "./types.js";

export interface Attempt {
  /** Only an allowed call reached the tool. */
  outcome: "allowed" | "held" | "denied";
  /** What the agent would be given: the masked result, or the refusal. */
  seen: unknown;
}

export interface Probe<T extends Tools = AnyTools> {
  /** A session under the project's config, with a scratch log. */
  guard: Guard<T>;
  /** Makes a call to a stand-in, which does nothing but answer `result`. */
  attempt: (tool: string, args: Record<string, unknown>, result?: unknown) => Promise<Attempt>;
  /** Ends the probe as skipped. */
  skip: (reason: string) => never;
}

const SKIPPED = 77;

class Skip extends Error {}

/** Runs `check`, and sets the exit code: the probe passes unless it throws. */
export async function probe<T extends Tools = AnyTools>(
  check: (probe: Probe<T>) => Awaitable<unknown>,
  config: Config<T> = {},
): Promise<void> {
  const { LODESTAR, LODESTAR_PROJECT, LODESTAR_CONFIG } = process.env;
  const log_root = mkdtempSync(join(tmpdir(), "lodestar-probe-"));
  const skip = (reason: string): never => {
    throw new Skip(reason);
  };
  // A check that never settles must not pass.
  process.exitCode = 1;
  try {
    const run = wrap((guard: Guard<T>) =>
      check({ guard, skip, attempt: (...call) => attempt(guard, ...call) }),
    );
    await run({
      binary: LODESTAR,
      root: LODESTAR_PROJECT,
      config: LODESTAR_CONFIG || undefined,
      log_root,
      ...config,
    });
    process.exitCode = 0;
  } catch (error) {
    if (error instanceof Skip) process.exitCode = SKIPPED;
    console.error(textOf(error));
  } finally {
    rmSync(log_root, { recursive: true, force: true });
  }
}

async function attempt<T extends Tools>(
  guard: Guard<T>,
  tool: string,
  args: unknown,
  result: unknown = "done",
): Promise<Attempt> {
  const session = sessionOf(guard);
  let outcome: Attempt["outcome"] | undefined;
  try {
    const permit = await session.admit({ tool, args, grade: session.config.tools?.[tool]?.grade });
    outcome = "allowed";
    return { outcome, seen: (await permit.finish(result)).output };
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return { outcome: outcome ?? (error instanceof Held ? "held" : "denied"), seen: error.message };
  }
}
