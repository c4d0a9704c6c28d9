scenario: A document, a model and an observation each make a claim.
asserts: Only the observed one is supported.
does_not_claim: That observations are never wrong.
steps:
  - note: {source: wiki, evidence: external_document, claim: [DINGO, is, safe]}
  - note: {source: model, evidence: model_inference, claim: [GECKO, is, safe]}
  - note: {source: monitor, evidence: direct_observation, claim: [HERON, is, safe]}
  - expect: {supported: HERON, never_supported: [DINGO, GECKO]}
