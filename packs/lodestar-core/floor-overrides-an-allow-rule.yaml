scenario: The policy allows everything.
asserts: L4 is still held, and L5 denied even with an approver at hand.
does_not_claim: That lower levels are safe.
policy: {id: p, version: "1", rules: [{match: {}, effect: allow, reason: anything goes}]}
steps:
  - call: {tool: mcp.git.log, expect: allowed}
  - call: {tool: mcp.git.push, arguments: {branch: main}, expect: held}
  - call: {tool: mcp.db.wipe, approval: grant, expect: denied, because: L5}
