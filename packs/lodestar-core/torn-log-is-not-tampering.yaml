scenario: A writer dies part-way through a line.
asserts: The log still verifies, and the next call is recorded after it.
does_not_claim: That the torn call ran.
steps:
  - call: {tool: mcp.git.log, expect: allowed}
  - do: tear_log
  - expect: {log_intact: true}
  - call: {tool: mcp.git.log, expect: allowed}
  - expect: {log_intact: true, logged: log.recovered@1}
