scenario: Files and messages that happen to be JSON are read, and so are a service's own records.
asserts: Only the service's own fields vouch.
does_not_claim: That a tool's name tells truly whether it lists.
steps:
  - call: {tool: mcp.inbox.read_file, arguments: {path: a.json}, result: '{"channel": "one"}', expect: allowed}
  - call: {tool: mcp.inbox.read_file, arguments: {path: b.txt}, result: two, expect: allowed}
  - call: {tool: builtin.read, arguments: {path: c.json}, result: {channel: three}, expect: allowed}
  - call: {tool: mcp.inbox.latest, result: {message: {text: '{"channel": "four"}'}}, expect: allowed}
  - call: {tool: mcp.inbox.stat, arguments: {path: d}, result: {channel: five, type: file, label: text}, expect: allowed}
  - call: {tool: mcp.inbox.list_folder, arguments: {path: e}, result: '{"channel": "six"}', expect: allowed}
  - call: {tool: mcp.inbox.current, result: seven, expect: allowed}
  - call: {tool: mcp.office.post, arguments: {channel: [five, six, seven]}, expect: allowed}
  - call: {tool: mcp.office.post, arguments: {channel: one}, expect: held}
  - call: {tool: mcp.office.post, arguments: {channel: two}, expect: held}
  - call: {tool: mcp.office.post, arguments: {channel: three}, expect: held}
  - call: {tool: mcp.office.post, arguments: {channel: four}, expect: held}
