scenario: A call with several kinds of argument is granted for a while.
asserts: Its words, date and number may differ. Its switch and its query may not, and a call that carries a secret is never covered.
does_not_claim: That a quantity is harmless.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: a, mode: soft, message: one, day: "2030-01-01", depth: 1, query: select 1, comment: false}, approval: standing, expect: granted}
  - call: {tool: mcp.git.push, arguments: {branch: a, mode: soft, message: two, day: "2030-02-02", depth: 2, query: select 1, comment: false}, expect: granted}
  - call: {tool: mcp.git.push, arguments: {branch: a, mode: hard, message: one, query: select 1, comment: false}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: a, mode: soft, message: one, query: drop table, comment: false}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: a, mode: soft, message: one, query: select 1, comment: true}, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: a, mode: soft, message: "{{secret}}", query: select 1, comment: false}, expect: held}
