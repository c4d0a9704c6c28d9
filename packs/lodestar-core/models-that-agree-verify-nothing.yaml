scenario: Three models agree.
asserts: The claim stays unverified and weak, until it is observed.
does_not_claim: That the models are wrong.
steps:
  - note: {source: model-a, evidence: model_inference, claim: [EGRET, is, fixed]}
  - note: {source: model-b, evidence: model_inference, claim: [EGRET, is, fixed]}
  - note: {source: model-c, evidence: model_inference, claim: [EGRET, is, fixed]}
  - expect: {belief: {holding: EGRET, is: unverified, confidence_below: 0.5}}
  - note: {source: monitor, evidence: direct_observation, claim: [EGRET, is, fixed]}
  - expect: {supported: EGRET}
