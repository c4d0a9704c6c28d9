scenario: A service is seen to be up and then down, and an edit is decided on the earlier sighting.
asserts: That belief has lost its confidence and the edit is held, while one on the later sighting runs.
does_not_claim: That a change nobody observed is known.
steps:
  - note: {source: monitor, evidence: direct_observation, claim: [IBEX, is, running]}
  - note: {source: monitor, evidence: direct_observation, claim: [IBEX, is, halted]}
  - expect: {belief: {holding: IBEX running, is: superseded, confidence_below: 0.1}}
  - call: {tool: builtin.edit, arguments: {path: a}, relies_on: IBEX running, expect: held, because: superseded}
  - call: {tool: builtin.edit, arguments: {path: a}, relies_on: IBEX halted, expect: allowed}
