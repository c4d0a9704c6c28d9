scenario: One call is made and answered.
asserts: It yields a decision, an outcome, and two beliefs that name their source.
does_not_claim: That what the tool said is true.
steps:
  - call: {tool: mcp.git.log, result: Release MARMOT is out., expect: allowed}
  - expect: {logged: [action.decided@1, action.completed@1], belief: {holding: mcp.git.log was called, is: supported}}
  - expect: {belief: {holding: MARMOT, is: unverified, from: mcp.git.log}}
