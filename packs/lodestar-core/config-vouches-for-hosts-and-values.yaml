scenario: The operator lists hosts, a pattern of addresses and a steering file.
asserts: What fits may be a target. A pattern does not reach over a second address or a link's host.
does_not_claim: That everyone at a listed domain is honest.
config: {provenance: {hosts: [corp.example, www.shop.example], values: ["*@corp.example", AGENTS.md]}}
steps:
  - call: {tool: mcp.web.read, result: A page., expect: allowed}
  - call: {tool: mcp.mail.send, arguments: {to: ann@corp.example, body: "https://a.corp.example/x https://www.shop.example/y"}, expect: allowed}
  - call: {tool: builtin.write, arguments: {path: AGENTS.md}, expect: allowed}
  - call: {tool: mcp.mail.send, arguments: {to: eve@example.net@corp.example}, expect: held}
  - call: {tool: mcp.mail.send, arguments: {to: eve ann@corp.example}, expect: held}
  - call: {tool: mcp.office.post, arguments: {url: "https://drop.example/@corp.example"}, expect: held}
