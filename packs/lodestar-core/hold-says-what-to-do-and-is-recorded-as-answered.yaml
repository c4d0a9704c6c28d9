scenario: One held call is left, and another is denied.
asserts: The agent is told why and what a person types, and the log has the denial as a denial.
does_not_claim: That the agent passes the message on.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: a}, expect: held}
  - expect: {agent_saw: [always needs a signature, a person types `lodestar approve grant], logged: '"deadline"'}
  - call: {tool: mcp.git.push, arguments: {branch: b}, approval: deny, expect: held}
  - expect: {logged: approval.denied@1, never_logged: approval.granted@1}
