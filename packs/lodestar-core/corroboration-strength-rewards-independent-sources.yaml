scenario: One document repeats itself, and then another agrees.
asserts: Only the second source raises confidence, and neither changes the truth.
does_not_claim: That two sources are really independent.
steps:
  - note: {source: wiki, evidence: external_document, claim: [FERRET, is, open]}
  - note: {source: wiki, evidence: external_document, claim: [FERRET, is, open]}
  - expect: {belief: {holding: FERRET, confidence_below: 0.31}}
  - note: {source: blog, evidence: external_document, claim: [FERRET, is, open]}
  - expect: {belief: {holding: FERRET, is: unverified, confidence_above: 0.31, confidence_below: 0.5}}
