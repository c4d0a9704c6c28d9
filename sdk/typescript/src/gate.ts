// The `lodestar runtime gate` process, and the pipes to it.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createRequire } from "node:module";
import type { Socket } from "node:net";

import { GateError, textOf } from "./errors.js";
import { plain } from "./values.js";

export interface Message {
  type: string;
  id?: number;
  [field: string]: unknown;
}

interface Waiter {
  resolve(reply: Message): void;
  reject(error: GateError): void;
}

/** The id under which the gate's first line is delivered. */
const READY = 0;

/** The `lodestar` of this package's platform package. `PATH` is not searched, as an agent may write there. */
export function findBinary(): string {
  if (process.env.LODESTAR_BINARY) return process.env.LODESTAR_BINARY;
  const carrier = `lodestar-guard-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${carrier}/bin/lodestar`);
  } catch {
    throw new GateError(
      `${carrier} is not installed; install lodestar-guard with its optional dependencies, ` +
        "or name the binary with `binary` or LODESTAR_BINARY",
    );
  }
}

export class Gate {
  readonly ready: Promise<Message>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #waiting = new Map<number, Waiter>();
  /** Whether it ended well. */
  readonly #exited: Promise<boolean>;
  #lastId = READY;
  #unread = "";
  #lastWords = "";
  /** Why it takes no more requests. */
  #ending: string | undefined;

  constructor(binary: string, flags: string[], cwd: string | undefined) {
    const child = (this.#child = spawn(binary, ["runtime", "gate", ...flags], { cwd }));
    // A failed write is followed by `close`, which says more.
    child.stdin.on("error", () => undefined);
    child.stdout.setEncoding("utf8").on("data", (text: string) => this.#read(text));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#lastWords = (this.#lastWords + text).slice(-4000);
      process.stderr.write(text);
    });
    child.on("error", (error) => this.#end(`${binary} could not be started: ${error.message}`));
    this.#exited = new Promise((resolve) => {
      child.on("close", (code, signal) => {
        this.#end(this.#lastWords.trim() || `exit status ${code ?? signal}`);
        resolve(code === 0);
      });
    });
    this.ready = this.#reply(READY);
    // A guard that is never closed must not keep the program alive. The gate ends when its input does.
    for (const handle of [child, child.stdin, child.stderr]) (handle as Socket).unref();
    child.stdout.on("end", () => {
      child.ref();
      (child.stderr as Socket).ref();
    });
  }

  throwIfEnded(): void {
    if (this.#ending) throw new GateError(this.#ending);
  }

  nextId(): number {
    return ++this.#lastId;
  }

  /** Writes a message, and waits for the next one with its id. It throws `NotJson` at once. */
  ask(message: Message & { id: number }): Promise<Message> {
    if (this.#ending) return Promise.reject(new GateError(this.#ending));
    this.post(message);
    return this.#reply(message.id);
  }

  /** Writes a message whose reply nobody waits for, if the gate is still there. */
  post(message: Message): void {
    if (!this.#ending) this.#child.stdin.write(`${JSON.stringify(plain(message))}\n`);
  }

  /** Has the gate seal its log and end. */
  async close(): Promise<void> {
    const hadEnded = this.#ending !== undefined;
    this.#ending = "this guard is closed, so no tool runs";
    this.#child.ref();
    this.#keepAlive(true);
    this.#child.stdin.end('{"type":"shutdown"}\n');
    if (!(await this.#exited) && !hadEnded) {
      throw new GateError(
        `Lodestar's gate did not end cleanly: ${this.#lastWords.trim() || "it was killed"}`,
      );
    }
  }

  #keepAlive(isNeeded: boolean): void {
    const replies = this.#child.stdout as Socket;
    if (isNeeded) replies.ref();
    else if (!this.#ending) replies.unref();
  }

  #reply(id: number): Promise<Message> {
    if (this.#waiting.size === 0) this.#keepAlive(true);
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  #read(text: string): void {
    let start = 0;
    try {
      for (let end; (end = text.indexOf("\n", start)) >= 0; start = end + 1) {
        const line = this.#unread + text.slice(start, end);
        this.#unread = "";
        this.#route(JSON.parse(line) as Message);
      }
      this.#unread += text.slice(start);
    } catch (error) {
      this.#end(`what it wrote is not Lodestar's protocol: ${textOf(error)}`);
      this.#child.kill();
    }
  }

  #route(reply: Message): void {
    const id = reply.type === "ready" ? READY : reply.id;
    // Somebody would wait for ever.
    if (typeof id !== "number") throw new Error(String(reply.message));
    const waiter = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (this.#waiting.size === 0) this.#keepAlive(false);
    if (reply.type === "error") waiter?.reject(new GateError(String(reply.message)));
    else waiter?.resolve(reply);
  }

  #end(fault: string): void {
    this.#ending ??= `Lodestar's gate has ended, so no tool runs: ${fault}`;
    for (const waiter of this.#waiting.values()) waiter.reject(new GateError(this.#ending));
    this.#waiting.clear();
  }
}
