scenario: A held call is tried again and again.
asserts: It runs only once it is granted, and the retries share one request.
does_not_claim: That the agent stops trying.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: main}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: main}, expect: held}
  - expect: {pending: 1}
  - call: {tool: mcp.git.push, arguments: {branch: main}, approval: grant, expect: granted}
