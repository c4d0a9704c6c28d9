scenario: A result has one token in its text and its structured content.
asserts: It reaches neither the agent nor the log, and the rest does.
does_not_claim: That a secret of no known shape is found.
steps:
  - call:
      tool: builtin.read
      arguments: {path: deploy.md}
      result: {content: [{type: text, text: "ZORILLA uses {{secret}}"}], structuredContent: {deep: ["{{secret}}"]}}
      expect: allowed
  - expect: {agent_saw: ZORILLA, logged: ZORILLA, agent_never_saw: "{{secret}}", never_logged: "{{secret}}"}
