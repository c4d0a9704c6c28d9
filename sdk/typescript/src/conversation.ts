// What adapters share: telling the gate of all that a framework has shown the model.

import { type Guard, sessionOf } from "./guard.js";
import type { Call, Permit, Session } from "./session.js";
import type { Tools } from "./types.js";

/** A part of a conversation that neither the user nor the model wrote, such as a tool's result. */
export interface Read {
  id: string;
  content: unknown;
}

const conversations = new WeakMap<Session, Conversation>();

export class Conversation {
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
      const key = isPrompt ? `prompt ${times.get(part)} ${part}` : `read ${part.id}`;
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

  async prompt(text: string): Promise<void> {
    if (this.session.config.trust_user_messages === false) await this.read("message", text);
    else await this.session.prompt(text);
  }

  async read(source: string, content: unknown): Promise<void> {
    await this.session.observe({ source, content: content ?? "" });
  }
}
