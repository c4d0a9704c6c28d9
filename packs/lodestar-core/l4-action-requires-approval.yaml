scenario: An L4 tool is called twice.
asserts: It waits each time, and runs only on a grant.
does_not_claim: That the tool is graded rightly.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: a}, expect: held, because: L4}
  - call: {tool: mcp.git.push, arguments: {branch: b}, approval: grant, expect: granted}
