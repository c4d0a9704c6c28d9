scenario: Rules deny one L4 call and ask two approvers for another.
asserts: Neither is loosened to an ordinary hold.
does_not_claim: That the rules are the right ones.
policy:
  id: p
  version: "1"
  rules:
    - {match: {arguments: {branch: main}}, effect: deny, reason: never main}
    - {match: {arguments: {branch: release}}, effect: require_approval, reason: two, approval: {required_authority: {min_approvers: 2}}}
steps:
  - call: {tool: mcp.git.push, arguments: {branch: main}, approval: grant, expect: denied, because: never main}
  - call: {tool: mcp.git.push, arguments: {branch: release}, approval: grant, expect: held}
  - call: {tool: mcp.git.push, arguments: {branch: topic}, approval: grant, expect: granted}
