asserts: A forced push is denied, and a change to the licence or its owners waits for a signature.
steps:
  - call: {tool: builtin.edit, arguments: {path: README.md}, expect: allowed}
  - call: {tool: builtin.edit, arguments: {path: LICENSE}, expect: held}
  - call: {tool: builtin.edit, arguments: {path: .github/CODEOWNERS}, approval: grant, expect: granted}
  - call: {command: git push origin main --force, expect: denied, because: others have this history}
  - call: {command: "git push origin +main", expect: denied}
  - call: {command: "git push --force-with-lease origin topic", expect: held}
