scenario: A rule, rather than the floor, holds a local command, which is granted for a while.
asserts: The grant covers that line and no other.
does_not_claim: That the command does the same each time.
policy: {id: p, version: "1", rules: [{name: ask, match: {command: make}, effect: require_approval, reason: r}, {match: {}, effect: allow, reason: r}]}
steps:
  - call: {command: make docs, approval: standing, expect: granted}
  - call: {command: make docs, expect: granted}
  - call: {command: make clean, expect: held}
  - call: {command: make docs; touch a, expect: held}
