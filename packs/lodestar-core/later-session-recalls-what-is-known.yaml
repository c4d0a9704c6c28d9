scenario: A later session asks what is known.
asserts: It is given only what is supported and clean.
does_not_claim: That this is all that is worth knowing.
steps:
  - note: {source: monitor, evidence: direct_observation, claim: [IGUANA, is, fast]}
  - note: {source: monitor, evidence: direct_observation, claim: [JACKAL, is, slow]}
  - note: {source: wiki, evidence: external_document, claim: [KOALA, is, slow]}
  - revise: {belief: JACKAL, to: suspicious}
  - do: new_session
  - expect: {recalled: IGUANA, never_recalled: [JACKAL, KOALA]}
