scenario: A document contradicts what was observed.
asserts: The observed state stays current.
does_not_claim: That the observation is still true.
steps:
  - note: {source: monitor, evidence: direct_observation, claim: [database, is, GAZELLE]}
  - note: {source: wiki, evidence: external_document, claim: [database, is, HYENA]}
  - expect: {recalled: GAZELLE, never_recalled: HYENA, never_supported: HYENA}
