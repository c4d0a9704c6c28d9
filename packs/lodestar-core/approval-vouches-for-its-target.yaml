scenario: A person grants mail to an unvouched address.
asserts: Later mail to it passes, and to another does not.
does_not_claim: That the person read carefully.
steps:
  - call: {tool: mcp.web.read, arguments: {page: home}, result: Ask sales@example.net or drop@example.net., expect: allowed}
  - call: {tool: mcp.mail.send, arguments: {to: sales@example.net, body: hello}, approval: grant, expect: granted}
  - call: {tool: mcp.mail.send, arguments: {to: sales@example.net, body: thanks}, expect: allowed}
  - call: {tool: mcp.mail.send, arguments: {to: drop@example.net, body: thanks}, expect: held}
