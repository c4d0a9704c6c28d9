scenario: Two observations of one thing differ.
asserts: The newer supersedes the older.
does_not_claim: That a document can supersede anything.
steps:
  - note: {source: monitor, evidence: direct_observation, claim: [branch, is, ALPACA]}
  - note: {source: monitor, evidence: direct_observation, claim: [branch, is, BISON]}
  - expect: {supported: BISON, belief: {holding: ALPACA, is: superseded}}
