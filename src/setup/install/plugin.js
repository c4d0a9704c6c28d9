// Written by `lodestar init`. It hands OpenCode's prompts, calls and results to Lodestar, and a
// call runs only if Lodestar exits 0.
import { spawn } from "node:child_process"

const COMMAND = ["lodestar", "guard", "hook", "opencode"]

/**
 * @typedef {{ sessionID: string, callID?: string, tool?: string, args?: unknown }} Input
 * @typedef {{ type: string, sessionID: string, callID: string, tool: string,
 *   state?: { status: string, input: unknown, error: string } }} Part
 * @typedef {{ type: string, properties: { sessionID: string, part?: Part } }} Event
 * @typedef {{ path: { id: string }, query?: { limit: number } }} Request
 * @typedef {{ session: { get(request: Request): Promise<{ data?: { parentID?: string } }>,
 *   messages(request: Request): Promise<{ data?: unknown[] }> } }} Client
 */

/**
 * Resolves to what Lodestar printed, or rejects with its reason.
 * @param {object} payload
 * @returns {Promise<string>}
 */
const lodestar = (payload) =>
  new Promise((resolve, reject) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1))
    let [out, reason] = ["", ""]
    child.stdout.setEncoding("utf8").on("data", (text) => (out += text))
    child.stderr.setEncoding("utf8").on("data", (text) => (reason += text))
    child.on("error", (error) => reject(new Error(`Lodestar did not start (${error.message}); run \`lodestar init\``)))
    child.on("close", (code) => (code === 0 ? resolve(out) : reject(new Error(reason.trim() || "Lodestar failed"))))
    // If it exits without reading, its exit code says so.
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  })

/** @param {Input} call */
const keyOf = ({ sessionID, callID }) => `${sessionID}/${callID}`

/** @param {{ directory: string, client: Client }} context */
export const Lodestar = async ({ directory, client }) => {
  /** @type {Map<string, string>} */
  const roots = new Map()
  /** @type {Set<string>} */
  const running = new Set()

  /**
   * A subagent has a session of its own, but its calls belong to the user's conversation.
   * @param {string} id
   * @returns {Promise<string>}
   */
  const rootOf = async (id) => {
    const known = roots.get(id)
    if (known) return known
    const parent = (await client?.session.get({ path: { id } }))?.data?.parentID
    const root = parent ? await rootOf(parent) : id
    roots.set(id, root)
    return root
  }

  /** @type {(hook: string, input: Input, output?: unknown) => Promise<string>} */
  const send = async (hook, input, output) =>
    lodestar({ hook, input, output, cwd: directory, rootSessionID: await rootOf(input.sessionID) })

  return {
    /** @type {(input: Input, output: object) => Promise<void>} */
    "chat.message": async (input, output) => {
      const id = input.sessionID
      // A fork has a new id, and nothing but its messages shows that it has a past.
      if (!roots.has(id) && (await client?.session.messages({ path: { id }, query: { limit: 1 } }))?.data?.length) {
        await send("session.resumed", input)
      }
      await send("chat.message", input, output)
    },
    /** @type {(input: Input, output: object) => Promise<void>} */
    "tool.execute.before": async (input, output) => {
      await send("tool.execute.before", input, output)
      running.add(keyOf(input))
    },
    /** @type {(input: Input, output: object) => Promise<void>} */
    "tool.execute.after": async (input, output) => {
      running.delete(keyOf(input))
      const screened = await send("tool.execute.after", input, output)
      if (screened) Object.assign(output, JSON.parse(screened))
    },
    /**
     * A call that fails has no after-hook. Nothing can be stopped from here, so errors are dropped.
     * @param {{ event: Event }} message
     */
    event: async ({ event: { type, properties } }) => {
      const part = properties?.part
      if (type === "session.idle") {
        await send(type, properties).catch(() => {})
      } else if (part?.state?.status === "error" && running.delete(keyOf(part))) {
        const { sessionID, callID, tool, state } = part
        await send("tool.error", { sessionID, callID, tool, args: state.input }, state.error).catch(() => {})
      }
    },
  }
}
