scenario: While a call waits, its file becomes a link to the config.
asserts: The grant does not release it.
does_not_claim: That a change after the release is caught.
steps:
  - call: {tool: mcp.git.push, arguments: {path: a.txt}, approval: grant, expect: granted}
  - call: {tool: mcp.git.push, arguments: {path: b.txt}, meanwhile: {b.txt: {link: config.json}}, approval: grant, expect: held, because: policy_denied}
