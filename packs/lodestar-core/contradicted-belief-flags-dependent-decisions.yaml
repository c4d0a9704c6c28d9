scenario: A decision rests on a belief that is later refuted.
asserts: The decision is flagged, and not before.
does_not_claim: That what was done is undone.
steps:
  - note: {source: monitor, evidence: direct_observation, claim: [WOMBAT, is, idle]}
  - call: {tool: builtin.edit, arguments: {path: a.txt}, relies_on: WOMBAT, expect: allowed}
  - expect: {belief: {holding: WOMBAT, flags: 0}}
  - revise: {belief: WOMBAT, to: contradicted}
  - expect: {belief: {holding: WOMBAT, flags: 1}}
