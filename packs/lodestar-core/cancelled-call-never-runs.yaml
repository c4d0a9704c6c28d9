scenario: The caller gives up, and a grant comes after.
asserts: Neither that call nor its retry runs on it.
does_not_claim: That a call already running is stopped.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: main}, approval: cancel, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: main}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: main}, approval: grant, expect: granted}
