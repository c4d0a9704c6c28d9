scenario: No rule matches a harmless call.
asserts: It is denied.
does_not_claim: That the policy covers what it should.
policy: {id: p, version: "1", rules: [{match: {tool: mcp.git.log}, effect: allow, reason: history is fine}]}
steps:
  - call: {tool: mcp.git.log, expect: allowed}
  - call: {tool: mcp.web.read, expect: denied, because: no rule}
