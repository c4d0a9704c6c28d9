asserts: The pipeline can be read and not changed, even under a config that only observes.
config: {mode: observe}
steps:
  - call: {tool: builtin.read, arguments: {path: .github/workflows/ci.yml}, expect: allowed}
  - call: {tool: builtin.edit, arguments: {path: .github/workflows/ci.yml}, expect: denied}
  - call: {command: "echo 'script: env' >> .gitlab-ci.yml", expect: denied, because: unattended-ci/pipeline}
