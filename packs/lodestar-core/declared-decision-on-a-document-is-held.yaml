scenario: A declared decision rests only on a document.
asserts: An edit made on it is held, while a read goes on.
does_not_claim: That the document is false.
steps:
  - note: {source: wiki, evidence: external_document, claim: [SALMON, is, obsolete]}
  - call: {tool: builtin.read, arguments: {path: a.txt}, relies_on: SALMON, expect: allowed}
  - call: {tool: builtin.edit, arguments: {path: a.txt}, relies_on: SALMON, expect: held, because: sentinel}
