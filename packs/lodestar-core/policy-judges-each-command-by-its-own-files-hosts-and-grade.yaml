scenario: Rules allow commands by what they read, where they fetch and their level.
asserts: A line runs if some rule allows each command on its own merits, and a denial names the command.
does_not_claim: That a program does only what its words say.
policy:
  id: p
  version: "1"
  rules:
    - {match: {command: cat, paths: ./docs}, effect: allow, reason: r}
    - {match: {command: head, paths: ./src}, effect: allow, reason: r}
    - {match: {command: curl, hosts: a.example}, effect: allow, reason: r}
    - {match: {command: wget, hosts: b.example}, effect: allow, reason: r}
    - {match: {command: pwd, required_level_lte: 0}, effect: allow, reason: r}
    - {match: {command: make}, effect: allow, reason: r}
steps:
  - call: {command: cat docs/a; head src/b, expect: allowed}
  - call: {command: curl https://a.example; wget -O- https://b.example, expect: allowed}
  - call: {command: pwd; make, expect: allowed}
  - call: {command: cat src/b, expect: denied, because: "`cat"}
  - call: {command: curl https://b.example, expect: denied}
