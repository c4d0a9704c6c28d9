scenario: A push to one branch is granted for a while.
asserts: More pushes to it run; another branch, a forced push and a later session are held.
does_not_claim: That quantities and prose are the same.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: topic, message: one}, approval: standing, expect: granted}
  - call: {tool: mcp.git.push, arguments: {branch: topic, message: two}, expect: granted}
  - call: {tool: mcp.git.push, arguments: {branch: main, message: two}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: topic, force: true}, expect: held}
  - do: new_session
  - call: {tool: mcp.git.push, arguments: {branch: topic, message: one}, expect: held}
