scenario: A push hides in a list, a wrapper, a substitution and a nested shell.
asserts: Each is held, and a dry run is not.
does_not_claim: That a script which the agent runs is seen into.
steps:
  - call: {command: git push --dry-run, expect: allowed}
  - call: {command: make && CI=1 git -C app push, expect: held}
  - call: {command: timeout 5 env git push, expect: held}
  - call: {command: "echo $(git push)", expect: held}
  - call: {command: "bash -c 'git pu\"sh\"'", expect: held}
