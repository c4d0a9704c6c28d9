scenario: A rule asks for a cleared approver.
asserts: The request on record states that bar.
does_not_claim: That any approver meets it.
policy: {id: p, version: "1", rules: [{match: {}, effect: require_approval, reason: r, approval: {required_authority: {sensitivity_clearance: confidential}}}]}
steps:
  - call: {tool: mcp.git.log, approval: grant, expect: granted}
  - expect: {logged: '"sensitivity_clearance":"confidential"'}
