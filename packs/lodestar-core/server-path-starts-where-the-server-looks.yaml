scenario: A filesystem server is started on the home folder, and another in a folder of its own.
asserts: A relative path is judged from there too.
does_not_claim: That every server's way of resolving a path is known.
config:
  downstream_servers:
    - {name: files, command: server, args: ["~"], grades: filesystem}
    - {name: inbox, command: server, args: ["~"], cwd: ../home/.aws}
steps:
  - call: {tool: mcp.files.read_file, arguments: {path: notes.txt}, expect: allowed}
  - call: {tool: mcp.files.read_file, arguments: {path: .netrc}, expect: denied}
  - call: {tool: mcp.inbox.read, arguments: {path: credentials}, expect: denied}
  - call: {tool: mcp.inbox.read, arguments: {path: .netrc}, expect: allowed}
