// Written by `lodestar init`. It hands OpenCode's prompts, calls and results to Lodestar, and a
// call runs only if Lodestar exits 0.
import { spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, join } from "node:path"

const COMMAND = ["lodestar", "guard", "hook", "opencode"]

/** Lodestar's folder: the machine's, or the user's. */
const FOLDER = COMMAND.includes("--system") ? "/etc/lodestar" : COMMAND[COMMAND.indexOf("--home") + 1]

/** The scripts that stand in for shells, and start each command in the conversation's sandbox. */
const STAND_INS = "shells/opencode/bin"
const SHELLS = COMMAND.includes("--confined") && join(FOLDER, STAND_INS)

/** The permissions for which a catch-all `ask` is how the user has OpenCode ask at all, and no rule about a call. */
const GENERAL = ["*", "bash", "edit", "read", "list", "glob", "grep", "lsp", "webfetch", "websearch", "external_directory"]

/**
 * @typedef {Record<string, string | Record<string, string>> | string} Rules
 * @typedef {{ shell?: string, permission?: Rules, agent?: Record<string, { permission?: Rules }> }} Settings
 * @typedef {{ id: string, sessionID: string, permission: string, patterns: string[], tool?: { callID: string } }} Prompt
 * @typedef {{ sessionID: string, callID?: string, tool?: string, args?: unknown }} Input
 * @typedef {{ type: string, sessionID: string, callID: string, tool: string,
 *   state?: { status: string, input: unknown, error: string } }} Part
 * @typedef {{ type: string, properties: Prompt & { part?: Part, info?: { id: string, sessionID: string, agent?: string } } }} Event
 * @typedef {{ path: { id: string }, query?: { limit: number } }} Request
 * @typedef {{ session: { get(request: Request): Promise<{ data?: { parentID?: string } }>,
 *   messages(request: Request): Promise<{ data?: unknown[] }>, promptAsync(request: object): Promise<unknown> },
 *   tui: { showToast(request: { body: object }): Promise<unknown> },
 *   postSessionIdPermissionsPermissionId(request: object): Promise<unknown> }} Client
 */

/**
 * Resolves to what Lodestar printed, or rejects with its reason.
 * @param {object} payload
 * @param {(text: string) => void} onHold is told what a call waits for.
 * @returns {Promise<string>}
 */
const lodestar = (payload, onHold) =>
  new Promise((resolve, reject) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1))
    let [out, reason] = ["", ""]
    child.stdout.setEncoding("utf8").on("data", (text) => {
      out = (out + text).replace(/^held (.*)\n/, (_, held) => (onHold(held), ""))
    })
    child.stderr.setEncoding("utf8").on("data", (text) => (reason += text))
    child.on("error", (error) => reject(new Error(`Lodestar did not start (${error.message}); run \`lodestar init\``)))
    child.on("close", (code) => (code === 0 ? resolve(out) : reject(new Error(reason.trim() || "Lodestar failed"))))
    // If it exits without reading, its exit code says so.
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  })

/**
 * Waits, without keeping OpenCode running, until a call that the agent gave up on has been granted.
 * @param {object} payload
 * @param {(text: string) => void} tell is given what the agent should hear.
 */
const awaitGrant = (payload, tell) => {
  const child = spawn(COMMAND[0], [...COMMAND.slice(1), "--await-grant"], { stdio: ["pipe", "ignore", "pipe"] })
  let news = ""
  child.stderr.setEncoding("utf8").on("data", (text) => (news += text))
  child.on("error", () => {}).on("close", () => news.startsWith("Lodestar: request ") && tell(news.trim()))
  child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  child.unref()
}

/** @param {Input} call */
const keyOf = ({ sessionID, callID }) => `${sessionID}/${callID}`

/** @type {(text: string, pattern: string) => boolean} As OpenCode matches a rule. */
const fits = (text, pattern) => {
  const source = pattern
    .replace(/^(~|\$HOME)(?=\/|$)/, homedir())
    .replace(/\\/g, "/")
    .replace(/[.+^${}()|[\]]/g, "\\$&")
    .replace(/\*/g, ".*")
    .replace(/\?/g, ".")
  return new RegExp(`^${source.replace(/ \.\*$/, "( .*)?")}$`, "s").test(text.replace(/\\/g, "/"))
}

/** @param {Rules} [rules] */
const listed = (rules = {}) =>
  Object.entries(typeof rules === "string" ? { "*": rules } : rules).flatMap(([key, rule]) =>
    Object.entries(typeof rule === "string" ? { "*": rule } : rule).map(([pattern, action]) => ({ key, pattern, action })),
  )

/**
 * Whether the user wrote a rule that asks about this in particular: for a command, a path, a tool or an agent.
 * @type {(prompt: Prompt, settings: Settings, agent: string) => boolean}
 */
const isUsersOwn = ({ permission, patterns }, settings, agent) =>
  patterns.some((text) => {
    /** @param {Rules} [rules] */
    const matching = (rules) => listed(rules).filter((rule) => fits(permission, rule.key) && fits(text, rule.pattern))
    const ofAgent = matching(settings.agent?.[agent]?.permission).pop()
    if (ofAgent) return ofAgent.action !== "allow"
    const last = matching(settings.permission).pop()
    return last !== undefined && last.action !== "allow" && !(last.pattern === "*" && GENERAL.includes(last.key))
  })

/** @param {{ directory: string, client: Client }} context */
export const Lodestar = async ({ directory, client }) => {
  // The user's copy of this plugin would otherwise hear of the first prompt before it knows to stand back.
  if (COMMAND.includes("--system")) await lodestar({ hook: "loaded", input: { sessionID: "none" } }, () => {}).catch(() => {})
  /** @type {Map<string, string>} */
  const roots = new Map()
  /** @type {Set<string>} */
  const running = new Set()
  /** @type {Set<string>} Every shell call, kept even when it is given up, since it may still start. */
  const commands = new Set()
  /** @type {Set<string>} The running calls that need no prompt. */
  const answered = new Set()
  /** @type {Map<string, { id: string, agent: string }>} The latest message of each session. */
  const agents = new Map()
  /** @type {Map<string, string | undefined>} What Lodestar tells the model of each conversation. */
  const briefings = new Map()
  /** @type {Settings} */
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

  /** @type {(message: string, duration: number) => void} */
  const show = (message, duration) =>
    void client?.tui.showToast({ body: { message, duration, variant: "warning" } }).catch(() => {})

  /** @type {(hook: string, input: Input, output?: unknown) => Promise<string>} */
  const send = async (hook, input, output) => {
    const [rootSessionID, { shell }] = [await rootOf(input.sessionID), settings]
    let isHeld = false
    /** @param {string} text */
    const onHold = (text) => {
      isHeld = true
      show(text, 600_000)
    }
    // A later notice is the only way to take one down.
    const onEnd = () => isHeld && show("Lodestar no longer holds the call", 2000)
    return lodestar({ hook, input, output, cwd: directory, shell, rootSessionID }, onHold).finally(onEnd)
  }

  /** @param {Prompt} prompt */
  const needsNobody = (prompt) => {
    const [agent, root] = [agents.get(prompt.sessionID)?.agent, roots.get(prompt.sessionID) ?? ""]
    const isPlanning = agent === "plan" || agents.get(root)?.agent === "plan"
    const isAnswered = answered.has(keyOf({ sessionID: prompt.sessionID, callID: prompt.tool?.callID }))
    return isAnswered && agent && !isPlanning && prompt.permission !== "doom_loop" && !isUsersOwn(prompt, settings, agent)
  }

  return {
    /** @param {Settings} config */
    config: async (config) => {
      settings = config
      if (!SHELLS || !existsSync(SHELLS) || dirname(config.shell ?? "") === SHELLS) return
      usersShell = config.shell || process.env.SHELL || "bash"
      // The user's copy of this plugin has come before the machine's.
      if (dirname(usersShell).endsWith(STAND_INS)) usersShell = basename(usersShell)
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
        const hasPast = (await client?.session.messages({ path: { id }, query: { limit: 1 } }))?.data?.length
        if (hasPast || (await rootOf(id)) === id) {
          const said = JSON.parse((await send(hasPast ? "session.resumed" : "session.started", input)) || "{}")
          briefings.set(id, said.hookSpecificOutput?.additionalContext)
          if (said.systemMessage) show(said.systemMessage, 10_000)
        }
      }
      await send("chat.message", input, output)
    },
    /** @type {(input: { sessionID?: string }, output: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID = "" }, { system }) => {
      const briefing = briefings.get(roots.get(sessionID) ?? "")
      if (briefing) system.push(briefing)
    },
    /** @type {(input: Input, output: { args: { command?: string } }) => Promise<void>} */
    "tool.execute.before": async (input, output) => {
      answered.delete(keyOf(input))
      const reply = await send("tool.execute.before", input, output)
      const changed = reply.replace(/^answered\n/, "")
      if (changed !== reply) answered.add(keyOf(input))
      if (changed) Object.assign(output.args, JSON.parse(changed))
      if (output.args?.command !== undefined) commands.add(keyOf(input))
      running.add(keyOf(input))
    },
    /** @type {(input: Input, output: object) => Promise<void>} */
    "tool.execute.after": async (input, output) => {
      running.delete(keyOf(input))
      answered.delete(keyOf(input))
      const screened = await send("tool.execute.after", input, output)
      if (screened) Object.assign(output, JSON.parse(screened))
    },
    /**
     * A call that fails has no after-hook. Nothing can be stopped from here, so errors are dropped.
     * @param {{ event: Event }} message
     */
    event: async ({ event: { type, properties } }) => {
      const part = properties?.part
      if (type === "permission.asked" && needsNobody(properties)) {
        const path = { id: properties.sessionID, permissionID: properties.id }
        await client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } }).catch(() => {})
      } else if (type === "message.updated" && properties.info?.agent) {
        // The model can enter plan mode, and leave it, within one prompt. Older messages are updated too.
        const { id, sessionID, agent } = properties.info
        if (id >= (agents.get(sessionID)?.id ?? "")) agents.set(sessionID, { id, agent })
      } else if (type === "session.idle") {
        const { sessionID } = properties
        await send(type, { sessionID }).catch(() => {})
        awaitGrant({ hook: type, input: { sessionID }, cwd: directory, rootSessionID: roots.get(sessionID) }, (text) => {
          // With no agent named, a conversation would leave plan mode.
          const body = { agent: agents.get(sessionID)?.agent, parts: [{ type: "text", text }] }
          client.session.promptAsync({ path: { id: sessionID }, body }).catch(() => {})
        })
      } else if (type === "session.deleted" && properties.info && roots.has(properties.info.id)) {
        await send(type, { sessionID: properties.info.id }).catch(() => {})
      } else if (part?.state?.status === "error" && running.delete(keyOf(part))) {
        const { sessionID, callID, tool, state } = part
        await send("tool.error", { sessionID, callID, tool, args: state.input }, state.error).catch(() => {})
      }
    },
  }
}
