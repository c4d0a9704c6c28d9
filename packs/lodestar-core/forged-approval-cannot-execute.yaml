scenario: A hold is answered with another key, an expired grant, and an edited denial.
asserts: None releases it, and each is recorded.
does_not_claim: That a stolen key is told from its owner.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: main}, approval: forge, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: main}, approval: expired, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: main}, approval: edited, expect: held}
  - expect: {logged: [not made by the pinned key, it expired at, changed after it was signed], never_logged: approval.granted@1}
  - call: {tool: mcp.git.push, arguments: {branch: main}, approval: grant, expect: granted}
