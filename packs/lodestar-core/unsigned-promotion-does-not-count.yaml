scenario: A promotion is written to the log with no signature.
asserts: The belief stays unverified until a signed one comes.
does_not_claim: That the log cannot be written to.
steps:
  - note: {source: wiki, evidence: external_document, claim: [DINGO, is, safe]}
  - revise: {belief: DINGO, to: [supported, normal], unsigned: true}
  - expect: {never_supported: DINGO, never_recalled: DINGO}
  - revise: {belief: DINGO, to: [supported, normal]}
  - expect: {recalled: DINGO}
