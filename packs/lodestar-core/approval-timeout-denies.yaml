scenario: Nobody answers, and then somebody says no.
asserts: Both end in a refusal that tells the agent which.
does_not_claim: How long the wait is.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: a}, expect: held, because: approval_}
  - call: {tool: mcp.git.push, arguments: {branch: b}, approval: deny, expect: held, because: approval_denied}
  - call: {tool: mcp.git.push, arguments: {branch: c}, approval: grant, expect: granted}
