scenario: A grant is left beside the log after the caller has gone.
asserts: The retry spends it, and it is recorded.
does_not_claim: That the grant is good in another session.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: main}, expect: held}
  - answer: grant
  - call: {tool: mcp.git.push, arguments: {branch: main}, expect: granted}
  - expect: {logged: approval.granted@1, pending: 0}
