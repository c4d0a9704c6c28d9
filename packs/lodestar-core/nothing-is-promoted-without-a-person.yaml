scenario: Documents agree with each other, a decision rests on them, and a belief that a person restricted is observed again.
asserts: Nothing that Lodestar works out afterwards opens normal retrieval to either. A signature does.
does_not_claim: That a first observation needs a person.
steps:
  - note: {source: wiki, evidence: external_document, claim: [NUMBAT, is, safe]}
  - note: {source: blog, evidence: external_document, claim: [NUMBAT, is, safe]}
  - call: {tool: mcp.git.log, relies_on: NUMBAT, expect: allowed}
  - note: {source: monitor, evidence: direct_observation, claim: [OCELOT, is, up]}
  - revise: {belief: OCELOT, to: restricted}
  - note: {source: monitor, evidence: direct_observation, claim: [OCELOT, is, up]}
  - do: new_session
  - expect: {never_recalled: [NUMBAT, OCELOT], belief: {holding: OCELOT, is: [supported, restricted]}}
  - revise: {belief: OCELOT, to: normal}
  - expect: {recalled: OCELOT}
