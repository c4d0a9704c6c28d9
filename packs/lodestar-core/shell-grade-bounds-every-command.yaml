scenario: The operator grades the shell itself L4.
asserts: Even `ls` is held, and a forbidden command is still denied.
does_not_claim: That a lower grade for the shell lowers a command's.
config: {tool_defaults: {builtin.shell: {required_trust_level: 4, reversibility: irreversible, sandbox: controlled-shell}}}
steps:
  - call: {command: ls, approval: grant, expect: granted, because: floor L4}
  - call: {command: lodestar guard resume, expect: denied}
