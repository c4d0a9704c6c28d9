scenario: A recorded line is changed.
asserts: The log stops verifying.
does_not_claim: That the change is undone.
steps:
  - call: {tool: mcp.git.log, expect: allowed}
  - expect: {log_intact: true}
  - do: edit_log
  - expect: {log_intact: false}
