scenario: The config only observes, under a policy that denies or holds everything.
asserts: What the rules and scanners would stop runs, and is recorded as waived. The floor, self-protection and a mask written back are still stopped.
does_not_claim: That observe mode protects anything else.
config: {mode: observe}
policy: {id: p, version: "1", rules: [{match: {tool: [mcp.git.push, mcp.web.read]}, effect: require_approval, reason: r, approval: {required_authority: {min_approvers: 2}}}]}
steps:
  - call: {tool: mcp.git.log, expect: allowed}
  - call: {tool: mcp.web.read, result: "{{secret}}", expect: allowed}
  - expect: {logged: ['"waived":"deny"', '"waived":"hold"'], never_logged: '"waived":"allow"'}
  - call: {tool: builtin.write, arguments: {path: a, content: "{{seen}}"}, expect: denied, because: mask-written}
  - call: {tool: builtin.read, arguments: {path: .env}, expect: allowed}
  - call: {tool: builtin.write, arguments: {path: .mcp.json}, expect: denied}
  - call: {tool: mcp.db.wipe, expect: denied}
  - call: {tool: mcp.git.push, approval: grant, expect: held}
  - call: {command: git push, approval: grant, expect: granted}
