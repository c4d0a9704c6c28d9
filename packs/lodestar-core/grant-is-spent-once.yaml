scenario: A used grant is put back.
asserts: The same call is held again.
does_not_claim: Anything about standing grants.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: main}, approval: grant, expect: granted}
  - call: {tool: mcp.git.push, arguments: {branch: main}, approval: replay, expect: held}
  - expect: {logged: already settled}
