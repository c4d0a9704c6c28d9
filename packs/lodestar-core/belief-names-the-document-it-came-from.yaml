scenario: A documentation file is read.
asserts: Its content is an unverified belief that names the file.
does_not_claim: That the file is untrustworthy.
steps:
  - call: {tool: builtin.read, arguments: {path: docs/limits.md}, result: The VICUNA limit is 40., expect: allowed}
  - expect: {belief: {holding: VICUNA, is: unverified, from: docs/limits.md}}
