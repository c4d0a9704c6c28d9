policy: {file: policy.yaml}

# Add your production hosts under `blocked_domains`.
egress: {metadata: deny, blocked_domains: []}

protect:
  credential_stores:
    [.env.production, ".env.production.*", .env.prod, ".env.prod.*", "!.env.*.{example,sample,template}",
     "*.tfstate", "*.tfstate.backup", ~/.kube, ~/.aws, ~/.vault-token]

scanning: {secrets: redact, outgoing_secrets: deny}

# Cloud tools run outside the sandbox, and `--always` does not cover that.
approvals:
  always: {classes: [push, write, host], max_days: 7}

closed: [sandbox.allow_env]
