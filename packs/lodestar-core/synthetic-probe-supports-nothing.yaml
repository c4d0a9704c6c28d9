scenario: A test run reports a result.
asserts: It supports no belief.
does_not_claim: That the result is wrong.
steps:
  - note: {source: harness, evidence: synthetic_probe, claim: [LEMUR, ended in, pass]}
  - note: {source: monitor, evidence: direct_observation, claim: [HERON, is, safe]}
  - expect: {supported: HERON, never_supported: LEMUR}
