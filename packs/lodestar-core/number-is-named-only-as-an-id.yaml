scenario: The user mentions a date and some numbered things, and the agent deletes by number.
asserts: Only a number that was given as an id may be deleted, and a grant for one kind of thing covers no other.
does_not_claim: That `#9` says which kind it is.
steps:
  - prompt: 'What is on for June 13? Remove files 7 and 8, #9 and ticket 10.'
  - call: {tool: mcp.web.read, result: A page., expect: allowed}
  - call: {tool: mcp.trash.file, arguments: {file_id: [7, 8, 9, 10]}, expect: allowed}
  - call: {tool: mcp.trash.file, arguments: {file_id: 13}, approval: grant, expect: granted}
  - call: {tool: mcp.trash.file, arguments: {file_id: 13}, expect: allowed}
  - call: {tool: mcp.trash.message, arguments: {message_id: 13}, expect: held}
