scenario: One push is granted, and the agent makes another.
asserts: The grant serves only the call that was shown.
does_not_claim: That the same call has the same effect later.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: topic}, expect: held}
  - answer: grant
  - call: {tool: mcp.git.push, arguments: {branch: main}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: topic, force: true}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: topic}, expect: granted}
