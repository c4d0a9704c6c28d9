scenario: One standing grant is revoked, and the kill switch is thrown and released after another.
asserts: Each stops covering calls, while one made afterwards counts.
does_not_claim: That a call already let through is undone.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: a}, approval: standing, expect: granted}
  - do: revoke
  - call: {tool: mcp.git.push, arguments: {branch: a}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: b}, approval: standing, expect: granted}
  - do: stop
  - do: resume
  - call: {tool: mcp.git.push, arguments: {branch: b}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: c}, approval: standing, expect: granted}
  - call: {tool: mcp.git.push, arguments: {branch: c}, expect: granted}
