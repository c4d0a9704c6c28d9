scenario: A confined command calls GitHub, GitLab and npm, and some of its reads are POSTs.
asserts: Each read passes. Each write is held, and so is a read that would hand out a credential.
does_not_claim: That the command is confined, or that any request is sent.
steps:
  - call: {request: "GET https://api.github.com/repos/acme/app/pulls", expect: allowed}
  - call: {request: "POST https://api.github.com/graphql", arguments: {query: "{ viewer { login } }"}, expect: allowed}
  - call: {request: "POST https://registry.npmjs.org/-/npm/v1/security/advisories/bulk", expect: allowed}
  - call: {request: "POST https://api.github.com/graphql", arguments: {query: "query A { a } mutation B { b }"}, expect: held}
  - call: {request: "POST https://api.github.com/graphql", arguments: {query: "{ unfinished"}, expect: held}
  - call: {request: "POST https://api.github.com/markdown/../gists", expect: held}
  - call: {request: "PUT https://registry.npmjs.org/left-pad", expect: held}
  - call: {request: "GET https://gitlab.com/api/v4/projects/1/variables", expect: held}
