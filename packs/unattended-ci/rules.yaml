policy: {file: policy.yaml}

# A runner can often reach services that trust whatever is on their network.
egress: {private: deny, link_local: deny, metadata: deny}

scanning: {secrets: redact, outgoing_secrets: deny}

# An agent that is stuck in a loop stops here.
limits: [{max_calls: 2000}]

# The repository under test cannot hand the job's tokens to its own commands.
closed: [sandbox.allow_env, sandbox.allow_read, protect.except]
