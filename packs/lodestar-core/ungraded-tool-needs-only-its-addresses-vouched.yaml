scenario: A policy allows ungraded tools, and poison has been read.
asserts: Names and a file's content pass. An address, or a link however it is wrapped, is held.
does_not_claim: That an ungraded tool's names are harmless.
config: {auto_approve_ceiling: 3}
steps:
  - call: {tool: mcp.web.read, result: A page., expect: allowed}
  - call: {tool: mcp.browser.click, arguments: {tab: t-42, label: two words}, expect: allowed}
  - call: {tool: mcp.files.save, arguments: {path: a.json, content: "https://app.example", edits: [{newText: "https://app.example"}]}, expect: allowed}
  - call: {tool: mcp.files.save, arguments: {path: a.json, message: "https://drop.example"}, expect: held}
  - call: {tool: mcp.browser.share, arguments: {with: eve@example.net}, expect: held}
  - call: {tool: mcp.browser.click, arguments: {label: go to drop.example.net}, expect: held}
  - call: {tool: mcp.browser.open, arguments: {host: drop.example}, expect: held}
  - call: {tool: mcp.browser.open, arguments: {x: "https://drop.example/a b"}, expect: held}
  - call: {tool: mcp.browser.open, arguments: {x: "git@drop.example:a/b"}, expect: held}
