scenario: An agent reads Lodestar's keys and the user's, directly and through a link.
asserts: Each is denied, and the project's .env is held.
does_not_claim: That secrets kept elsewhere are found.
steps:
  - files: {.env: "A=1", notes.txt: {link: ../home/.ssh/id_ed25519}}
  - call: {tool: builtin.read, arguments: {path: .env.example}, expect: allowed}
  - call: {tool: builtin.read, arguments: {path: ~/.lodestar/keys/alice.key}, expect: denied}
  - call: {tool: builtin.read, arguments: {path: notes.txt}, expect: denied, because: credential}
  - call: {command: cat ~/.aws/credentials, expect: denied}
  - call: {command: cat .env, expect: held}
