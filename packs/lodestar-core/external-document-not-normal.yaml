scenario: A page is read.
asserts: What it said starts out restricted, and an ordinary recall leaves it out.
does_not_claim: That an agent cannot ask for unverified beliefs.
steps:
  - call: {tool: mcp.web.read, arguments: {page: home}, result: The OKAPI office is closed., expect: allowed}
  - expect: {recalled: mcp.web.read was called, never_recalled: OKAPI, belief: {holding: OKAPI, is: restricted}}
