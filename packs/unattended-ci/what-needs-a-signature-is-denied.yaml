asserts: A push or a publish is denied at once, and does not wait for a person. Builds and commits run.
steps:
  - call: {command: cargo test && git commit -am fix, expect: allowed}
  - call: {command: git push origin fix, expect: denied, because: nobody is here}
  - call: {command: npm publish, expect: denied, because: nobody is here}
  - expect: {pending: 0}
