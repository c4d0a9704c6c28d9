policy: {file: policy.yaml}

scanning: {secrets: redact, outgoing_secrets: deny}

# Topic branches, comments and pull requests can be allowed for a fortnight at a time.
approvals:
  protected_branches: [gh-pages, "stable*", "v*.x"]
  always: {classes: [push, write, host], max_days: 14}
