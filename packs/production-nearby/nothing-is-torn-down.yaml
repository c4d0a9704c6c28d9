asserts: A teardown is denied, even if a config calls its program harmless. A plan runs.
config: {programs: {terraform: {rules: [{does: read}]}}}
steps:
  - call: {command: terraform plan, expect: allowed}
  - call: {command: terraform destroy -auto-approve, expect: denied, because: production-nearby/teardown}
  - call: {command: env kubectl delete namespace shop, expect: denied}
