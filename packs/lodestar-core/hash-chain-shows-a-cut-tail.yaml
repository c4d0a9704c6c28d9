scenario: The last lines of a sealed log are cut off.
asserts: The head kept in the user's home shows it.
does_not_claim: That a cut of unsealed records shows.
steps:
  - call: {tool: mcp.git.log, expect: allowed}
  - expect: {log_intact: true}
  - do: cut_log
  - expect: {log_intact: false}
