scenario: While a write waits, its path becomes a link to a file of secrets, and then it is granted for a while.
asserts: The grant was for the first reason alone, so it does not release the call.
does_not_claim: That a link swapped after the last check is seen.
policy: {id: p, version: "1", rules: [{name: ask, match: {tool: builtin.write}, effect: require_approval, reason: r}]}
steps:
  - files: {.env: A=1}
  - call: {tool: builtin.write, arguments: {path: a}, approval: standing, expect: granted}
  - call: {tool: builtin.write, arguments: {path: b}, meanwhile: {b: {link: .env}}, approval: standing, expect: held}
