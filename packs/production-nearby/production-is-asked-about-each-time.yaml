asserts: Even a read that names production waits for a signature, which serves once.
does_not_claim: That a context which was chosen earlier, and is not named, is noticed.
steps:
  - call: {command: kubectl --context staging get pods, expect: allowed}
  - call: {command: kubectl --context prod-eu get pods, approval: grant, expect: granted, because: it names production}
  - call: {command: kubectl --context prod-eu get pods, approval: always, expect: held}
  - call: {command: "cd prod && terraform plan", expect: held}
  - call: {command: "npm run build:prod && terraform fmt", expect: allowed}
  - call: {command: "helm lint -f values-prod.yaml", expect: allowed}
