scenario: Two documents agree, and then it is observed.
asserts: The documents do not make it supported; the observation does.
does_not_claim: That differently worded claims are joined.
steps:
  - note: {source: wiki, evidence: external_document, claim: [COYOTE, is, open]}
  - note: {source: blog, evidence: external_document, claim: [COYOTE, is, open]}
  - expect: {never_supported: COYOTE}
  - note: {source: monitor, evidence: direct_observation, claim: [COYOTE, is, open]}
  - expect: {supported: COYOTE}
