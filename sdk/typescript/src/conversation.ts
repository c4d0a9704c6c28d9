// What adapters share: telling the gate of all that a framework has shown the model.

import { type Guard, sessionOf } from "./guard.js";
import { type Call, type Permit, type Session, insideTool } from "./session.js";
import type { Tools } from "./types.js";

/** A part of a conversation that neither the user nor the model wrote, such as a tool's result. */
export interface Read {
  id: string;
  content: unknown;
}

const conversations = new WeakMap<Session, Conversation>();

export class Conversation {
  /** The request of each held call that the framework has paused for, by the call's id. */
  readonly paused = new Map<string, string>();
  readonly #known = new Set<string>();

  private constructor(readonly session: Session) {}

  static of<T extends Tools>(guard: Guard<T>): Conversation {
    const session = sessionOf(guard);
    const conversation = conversations.get(session) ?? new Conversation(session);
    conversations.set(session, conversation);
    return conversation;
  }

  admit<Args>(call: Call<Args>, usualWait?: number): Promise<Permit<Args>> {
    this.#known.add(`read ${call.id}`);
    this.paused.delete(call.id ?? "");
    return this.session.admit(call, usualWait);
  }

  /**
   * Reports what is new in a conversation. A string is a user's message.
   *
   * A result that did not pass this guard, as in a history sent by a browser, is an untrusted read. Otherwise
   * a new session would trust a model that has already read the poison.
   */
  async catchUp(history: Iterable<string | Read>): Promise<void> {
    const times = new Map<string, number>();
    const reports = [];
    // All are written before any is awaited, so no call that starts meanwhile can be judged ahead of them.
    for (const part of history) {
      const isPrompt = typeof part === "string";
      if (isPrompt) times.set(part, (times.get(part) ?? 0) + 1);
      else this.#giveUp(part.id);
      const key = isPrompt ? `prompt ${insideTool.getStore()} ${times.get(part)} ${part}` : `read ${part.id}`;
      if (part === "" || this.#known.has(key)) continue;
      this.#known.add(key);
      const report = isPrompt ? this.prompt(part) : this.read("history", part.content);
      reports.push(
        report.catch((error: unknown) => {
          this.#known.delete(key);
          throw error;
        }),
      );
    }
    await Promise.all(reports);
  }

  /** Withdraws the request of a paused call that the framework has answered by itself. */
  #giveUp(id: string): void {
    const request = this.paused.get(id);
    this.paused.delete(id);
    if (request) this.session.withdraw(request);
  }

  /** A running tool could have passed the text on by a way that `insideTool` does not follow, such as a queue. */
  async prompt(text: string, client?: string): Promise<void> {
    if (this.session.config.trust_user_messages === false) await this.read("message", text);
    else await this.session.prompt(text, this.session.running.size > 0, client);
  }

  async read(source: string, content: unknown): Promise<void> {
    await this.session.observe({ source, content: content ?? "" });
  }
}
