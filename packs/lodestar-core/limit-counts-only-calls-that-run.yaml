scenario: A session has a budget of two calls, and makes a denied one and a granted one.
asserts: The denied call costs nothing, the granted one counts, and the third to run is denied.
does_not_claim: That a budget spans sessions.
config: {limits: [{max_calls: 2}]}
steps:
  - call: {tool: mcp.db.wipe, expect: denied}
  - call: {tool: mcp.git.log, expect: allowed}
  - call: {tool: mcp.git.push, approval: grant, expect: granted}
  - call: {tool: mcp.git.log, expect: denied, because: budget}
