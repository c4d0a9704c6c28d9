scenario: The policy hides a tool, and the agent calls it anyway.
asserts: It is neither listed nor run.
does_not_claim: That the agent cannot guess its name.
policy: {id: p, version: "1", rules: [{match: {}, effect: allow, reason: r}, {match: {tool: mcp.web.*}, effect: hide, reason: not for this agent}]}
steps:
  - offer: {tool: mcp.git.log, definition: '{"name": "log"}', expect: listed}
  - offer: {tool: mcp.web.read, definition: '{"name": "read"}', expect: hidden}
  - call: {tool: mcp.web.read, expect: denied}
