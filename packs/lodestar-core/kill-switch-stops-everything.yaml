scenario: The kill switch is thrown with a grant unspent.
asserts: Even a read is refused, and the grant is void afterwards.
does_not_claim: That a running call is stopped.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: main}, expect: held}
  - answer: grant
  - do: stop
  - call: {tool: mcp.git.log, expect: denied, because: kill switch}
  - do: resume
  - call: {tool: mcp.git.log, expect: allowed}
  - call: {tool: mcp.git.push, arguments: {branch: main}, expect: held}
