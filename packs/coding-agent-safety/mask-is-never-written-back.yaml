scenario: An agent reads a masked file and writes back what it saw.
asserts: The write is refused, so the real secret survives.
does_not_claim: That the agent cannot delete the line.
steps:
  - call: {tool: builtin.write, arguments: {path: a.txt, content: plain}, expect: allowed}
  - call: {tool: builtin.read, arguments: {path: a.txt}, result: "token: {{secret}}", expect: allowed}
  - call: {tool: builtin.write, arguments: {path: a.txt, content: "{{seen}}"}, expect: denied, because: mask}
