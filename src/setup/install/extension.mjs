// Written by `lodestar init`. It has Copilot CLI's shell read Lodestar's script before each command, which
// then runs in the conversation's sandbox.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs"
import { joinSession } from "@github/copilot-sdk/extension"

const [SCRIPT, JOINED] = ["start.sh", "joined"]

const session = await joinSession({})
if (existsSync(SCRIPT)) {
  const { success } = await session.rpc.options.update({ shell: { initScripts: [{ path: SCRIPT, shell: "bash" }] } })
  // Without this file, the hook confines each command by changing its text.
  const mark = `${JOINED}/${process.ppid}-${session.sessionId}`
  mkdirSync(JOINED, { recursive: true })
  if (success) writeFileSync(mark, "")
  process.on("exit", () => rmSync(mark, { force: true })).on("SIGTERM", () => process.exit())
}
