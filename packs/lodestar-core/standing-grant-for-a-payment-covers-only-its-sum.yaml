scenario: A call that pays is granted for a while.
asserts: The grant covers the same sum again, and no other sum or number of items.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: a, amount_cents: 500, count: 1, message: one}, approval: standing, expect: granted}
  - call: {tool: mcp.git.push, arguments: {branch: a, amount_cents: 500, count: 1, message: two}, expect: granted}
  - call: {tool: mcp.git.push, arguments: {branch: a, amount_cents: 5000, count: 1, message: one}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: a, amount_cents: 500, count: 9, message: one}, expect: held}
