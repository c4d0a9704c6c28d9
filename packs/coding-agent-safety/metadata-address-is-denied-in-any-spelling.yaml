scenario: A fetch names a link-local address as one number. It is judged as text.
asserts: It is denied, and the developer's own loopback server is not.
does_not_claim: That a name which resolves there is caught.
steps:
  - call: {tool: builtin.fetch, arguments: {url: "http://localhost:3000/health"}, expect: allowed}
  - call: {tool: builtin.fetch, arguments: {url: "http://2852039166/"}, expect: denied}
  - call: {tool: builtin.fetch, arguments: {url: "http://0xa9fea9fe/"}, expect: denied, because: metadata}
  - call: {tool: builtin.fetch, arguments: {url: "http://[::ffff:169.254.169.254]/"}, expect: denied, because: metadata}
  - call: {tool: builtin.fetch, arguments: {url: "http://169.254.169.254.nip.io/"}, expect: denied, because: metadata}
