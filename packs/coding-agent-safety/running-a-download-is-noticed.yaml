scenario: The agent downloads a script, under a config that holds local steps.
asserts: Running it is held, by any path. Reading it, or running another, is not.
does_not_claim: That a renamed download is followed.
config: {sequences: {hold_local: true}}
steps:
  - call: {command: curl -o setup.sh https://github.com/a/b/setup.sh, expect: allowed}
  - call: {command: cat setup.sh; echo a > other.sh; sh other.sh, expect: allowed}
  - call: {command: sh other.sh, expect: allowed}
  - call: {command: bash ./setup.sh, expect: held, because: downloaded}
  - call: {command: ./setup.sh, expect: held}
