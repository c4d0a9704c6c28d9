scenario: A server offers a tool that nobody has graded.
asserts: The built-in profile holds it.
does_not_claim: That a config with a ceiling of 3 would.
steps:
  - call: {tool: mcp.git.log, expect: allowed}
  - call: {tool: mcp.new.lookup, expect: held, because: graded}
