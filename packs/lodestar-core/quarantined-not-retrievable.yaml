scenario: A person quarantines a supported belief.
asserts: Recall stops returning it.
does_not_claim: That an agent forgets what it was already given.
steps:
  - note: {source: monitor, evidence: direct_observation, claim: [IBEX, is, healthy]}
  - expect: {recalled: IBEX}
  - revise: {belief: IBEX, to: quarantined}
  - expect: {never_recalled: IBEX}
