scenario: A read that one rule holds is granted for a while, and then a second reason to hold it arises.
asserts: The grant does not cover the new reason.
does_not_claim: That a file's content is the same.
policy: {id: p, version: "1", rules: [{name: ask, match: {tool: builtin.write}, effect: require_approval, reason: r}]}
steps:
  - call: {tool: builtin.write, arguments: {path: .env, content: A=1}, approval: standing, expect: granted}
  - call: {tool: builtin.write, arguments: {path: .env, content: A=2}, expect: granted}
  - files: {.env: A=2}
  - call: {tool: builtin.write, arguments: {path: .env, content: A=3}, expect: held, because: secret-file}
