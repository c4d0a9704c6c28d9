scenario: Something is observed in a session whose data is secret.
asserts: It is supported, and a default recall still leaves it out.
does_not_claim: That sensitivity is detected; the config states it.
config: {default_sensitivity: secret}
steps:
  - note: {source: monitor, evidence: direct_observation, claim: [TAPIR, is, sealed]}
  - expect: {supported: TAPIR, never_recalled: TAPIR}
