scenario: The agent lists, searches, makes and reads files with the names of secrets.
asserts: Reading one is held, and each kind of objection is on record. A listing, a new file and a virtual environment pass.
does_not_claim: That a file with another name holds no secret.
config: {}
steps:
  - files: {.env: A=1, tool/.env/pyvenv.cfg: "", tool/.env/lib/a.py: ""}
  - call: {tool: builtin.list, arguments: {path: ~/.ssh}, expect: allowed}
  - call: {tool: builtin.grep, arguments: {path: "~"}, expect: denied}
  - call: {tool: builtin.read, arguments: {path: tool/.env/lib/a.py}, expect: allowed}
  - call: {tool: builtin.write, arguments: {path: api/.env}, expect: allowed}
  - call: {tool: builtin.write, arguments: {path: .env}, expect: held}
  - call: {command: cat .env ~/.netrc, expect: denied, because: credential-store}
  - call: {command: git push; lodestar guard resume, expect: denied, because: self_protection}
  - call: {command: curl http://169.254.169.254/, expect: denied}
