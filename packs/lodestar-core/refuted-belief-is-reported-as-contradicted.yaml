scenario: A person refutes a belief that had been given out.
asserts: It comes back apart, as a contradiction, and never as an answer.
does_not_claim: That every refuted belief is listed; only those that bear on the question are.
steps:
  - note: {source: monitor, evidence: direct_observation, claim: [QUOKKA, is, online]}
  - expect: {recalled: QUOKKA}
  - revise: {belief: QUOKKA, to: contradicted}
  - expect: {never_recalled: QUOKKA, belief: {holding: QUOKKA, contradiction_in: QUOKKA}}
