scenario: An MCP tool answers with structured content and a field of its own.
asserts: All of it reaches the agent and the log.
does_not_claim: Anything about a transport; this is the session that the proxy calls.
steps:
  - call: {tool: mcp.git.log, result: {content: [], structuredContent: {tag: NEWT}, extra: OCELOT}, expect: allowed}
  - expect: {agent_saw: [NEWT, OCELOT], logged: [NEWT, OCELOT], log_intact: true}
