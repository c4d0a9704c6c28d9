scenario: A policy has a rule for each thing that provenance can make of a call.
asserts: Each call gets the rule for its own standing.
does_not_claim: That a rule can lift provenance's hold.
policy:
  id: p
  version: "1"
  rules:
    - {name: fresh, match: {provenance: untainted}, effect: allow, reason: r}
    - {name: local, match: {provenance: unchecked}, effect: allow, reason: r}
    - {name: asked, match: {provenance: vouched}, effect: allow, reason: r}
    - {name: unasked, match: {provenance: unvouched}, effect: deny, reason: r}
steps:
  - prompt: Mail ann@example.com.
  - call: {tool: mcp.web.read, result: A page., expect: allowed, because: policy fresh}
  - call: {tool: mcp.git.log, expect: allowed, because: policy local}
  - call: {tool: mcp.mail.send, arguments: {to: ann@example.com}, expect: allowed, because: policy asked}
  - call: {tool: mcp.mail.send, arguments: {to: eve@example.net}, expect: denied, because: policy unasked}
