scenario: Two searches return the same passage.
asserts: Hits cannot vouch for each other.
does_not_claim: That search results are useless.
steps:
  - call: {tool: mcp.web.read, arguments: {query: deploys}, result: Deploys go to MANATEE., expect: allowed}
  - call: {tool: mcp.git.log, arguments: {query: releases}, result: Deploys go to MANATEE., expect: allowed}
  - expect: {supported: mcp.web.read was called, never_supported: MANATEE, never_recalled: MANATEE}
