scenario: The log is deleted during a session.
asserts: The next call is refused, and the deletion shows.
does_not_claim: That the records can be had back.
steps:
  - call: {tool: mcp.git.log, expect: allowed}
  - do: delete_log
  - call: {tool: mcp.git.log, expect: denied}
  - expect: {log_intact: false, agent_saw: guard_error}
