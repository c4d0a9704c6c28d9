scenario: A rule denies a subcommand of a program that Lodestar knows nothing of.
asserts: An option's value before the subcommand does not hide it, and the word as another subcommand's argument is not it.
policy:
  id: p
  version: "1"
  rules:
    - {match: {command: acme tidy all}, effect: deny, reason: it cannot be undone}
    - {match: {}, effect: allow, reason: the rest is routine}
steps:
  - call: {command: acme --env prod tidy all, expect: denied}
  - call: {command: acme -v --env tidy tidy -f all, expect: denied}
  - call: {command: acme note -m tidy all, expect: allowed}
  - call: {command: acme --env=prod note tidy all, expect: allowed}
  - call: {command: acme --env prod tidy, expect: allowed}
