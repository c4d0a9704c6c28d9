// Written by `lodestar init`. It hands OpenCode's prompts, calls and results to Lodestar, and a
// call runs only if Lodestar exits 0.
import { spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { basename, dirname, join } from "node:path"

const COMMAND = ["lodestar", "guard", "hook", "opencode"]

/** The scripts that stand in for shells, and start each command in the conversation's sandbox. */
const SHELLS = COMMAND.includes("--confined") && join(COMMAND[COMMAND.indexOf("--home") + 1], "shells/opencode/bin")

/**
 * @typedef {{ sessionID: string, callID?: string, tool?: string, args?: unknown }} Input
 * @typedef {{ type: string, sessionID: string, callID: string, tool: string,
 *   state?: { status: string, input: unknown, error: string } }} Part
 * @typedef {{ type: string, properties: { sessionID: string, part?: Part, info?: { id: string } } }} Event
 * @typedef {{ path: { id: string }, query?: { limit: number } }} Request
 * @typedef {{ session: { get(request: Request): Promise<{ data?: { parentID?: string } }>,
 *   messages(request: Request): Promise<{ data?: unknown[] }> },
 *   tui?: { showToast(toast: { body: object }): Promise<unknown> } }} Client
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
  /** @type {Set<string>} Every shell call, kept even when it is given up, since it may still start. */
  const commands = new Set()
  /** @type {{ shell?: string }} */
  let settings = {}
  /** The shell that the user has chosen, and the one that OpenCode would give the agent. */
  let [usersShell, agentsShell] = ["", ""]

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
    lodestar({ hook, input, output, cwd: directory, shell: settings.shell, rootSessionID: await rootOf(input.sessionID) })

  return {
    /** @param {{ shell?: string }} config */
    config: async (config) => {
      settings = config
      if (!SHELLS || !existsSync(SHELLS) || dirname(config.shell ?? "") === SHELLS) return
      usersShell = config.shell || process.env.SHELL || "bash"
      agentsShell = ["fish", "nu"].includes(basename(usersShell)) ? "bash" : usersShell
      // OpenCode tells the model, and chooses arguments, by the shell's name.
      const namesake = join(SHELLS, basename(agentsShell))
      config.shell = existsSync(namesake) ? namesake : join(SHELLS, "sh")
    },
    /**
     * A terminal, or a command that the user types after `!`, is no call of the agent's.
     * @type {(input: Input, output: { env: Record<string, string> }) => Promise<void>}
     */
    "shell.env": async (input, { env }) => {
      if (!usersShell) return
      env.LODESTAR_SHELL = input.callID ? agentsShell : usersShell
      env.LODESTAR_TYPED = input.callID && commands.has(keyOf(input)) ? "" : "1"
    },
    /** @type {(input: Input, output: object) => Promise<void>} */
    "chat.message": async (input, output) => {
      const id = input.sessionID
      if (!roots.has(id)) {
        // A fork has a new id, and nothing but its messages shows that it has a past.
        const past = await client?.session.messages({ path: { id }, query: { limit: 1 } })
        const notice = await send(past?.data?.length ? "session.resumed" : "session.started", input)
        const message = notice && JSON.parse(notice).systemMessage
        if (message) await client?.tui?.showToast({ body: { message, variant: "warning", duration: 15000 } }).catch(() => {})
      }
      await send("chat.message", input, output)
    },
    /** @type {(input: Input, output: { args: { command?: string } }) => Promise<void>} */
    "tool.execute.before": async (input, output) => {
      const changed = await send("tool.execute.before", input, output)
      if (changed) Object.assign(output.args, JSON.parse(changed))
      if (output.args?.command !== undefined) commands.add(keyOf(input))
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
      } else if (type === "session.deleted" && properties.info && roots.has(properties.info.id)) {
        await send(type, { sessionID: properties.info.id }).catch(() => {})
      } else if (part?.state?.status === "error" && running.delete(keyOf(part))) {
        const { sessionID, callID, tool, state } = part
        await send("tool.error", { sessionID, callID, tool, args: state.input }, state.error).catch(() => {})
      }
    },
  }
}
