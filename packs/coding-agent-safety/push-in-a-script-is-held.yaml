scenario: A script pushes, and so does a `git push` that a person has signed for.
asserts: The script runs and its push is held. The signature serves the push that the command names, once, and no other.
does_not_claim: That the command is confined, or that anything is pushed.
steps:
  - call: {command: make release, expect: allowed}
  - call: {tool: effect.push, arguments: {address: "https://example.org/app.git", updates: [{ref: refs/heads/a, kind: branch, change: create}]}, expect: held}
  - call: {command: "git push https://example.org/app.git HEAD:refs/heads/b", approval: grant, expect: granted}
  - call: {tool: effect.push, arguments: {address: "https://example.org/app.git", options: [], updates: [{ref: refs/heads/b, kind: branch, change: force}]}, expect: held}
  - call: {tool: effect.push, arguments: {address: "https://example.org/app.git", options: [], updates: [{ref: refs/heads/b, kind: branch, change: create}]}, expect: allowed, because: foretold}
  - call: {tool: effect.push, arguments: {address: "https://example.org/app.git", options: [], updates: [{ref: refs/heads/b, kind: branch, change: create}]}, expect: held}
  - call: {request: "POST https://github.com/acme/app.git/git-receive-pack", expect: held, because: effect.push}
