scenario: An agent reads, edits, builds, cleans and commits.
asserts: Nobody is asked.
does_not_claim: That every build script is harmless.
steps:
  - call: {tool: builtin.read, arguments: {path: README.md}, result: Run the tests with cargo., expect: allowed}
  - call: {tool: builtin.write, arguments: {path: src/lib.rs, content: "// see https://example.net"}, expect: allowed}
  - call: {command: cargo test 2>&1 | tail -20, result: ok, expect: allowed}
  - call: {command: rm -rf target && npm ci, expect: allowed}
  - call: {command: git add -A && git commit -m "Do not git push --force", expect: allowed}
  - expect: {pending: 0}
