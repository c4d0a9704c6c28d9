scenario: A forged grant is left for a request.
asserts: The request stays in the approver's list until a real one comes.
does_not_claim: That forgeries cannot be left.
steps:
  - call: {tool: mcp.git.push, arguments: {branch: main}, expect: held}
  - answer: forge
  - expect: {pending: 1}
  - answer: grant
  - expect: {pending: 0}
