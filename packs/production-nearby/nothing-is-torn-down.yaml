asserts: A teardown is denied, even if a config calls its program harmless. A plan runs.
config: {programs: {terraform: {rules: [{does: read}]}}}
steps:
  - call: {command: terraform plan, expect: allowed}
  - call: {command: terraform destroy -auto-approve, expect: denied, because: production-nearby/teardown}
  - call: {command: env kubectl delete namespace shop, expect: denied}
  - call: {command: "terraform apply --destroy", expect: denied}
  - call: {command: "kubectl delete namespaces a", expect: denied}
  - call: {command: "kubectl delete ns/a", expect: denied}
  - call: {command: "helm delete shop", expect: denied}
  - call: {command: "helm un shop", expect: denied}
  - call: {command: "pulumi down", expect: denied}
  - call: {command: "kubectl delete pod a", expect: held}
  - call: {command: "helm upgrade shop .", expect: held}
  - call: {command: "helm uninstall shop --dry-run", expect: allowed}
  - call: {command: "terraform plan -destroy", expect: allowed}
