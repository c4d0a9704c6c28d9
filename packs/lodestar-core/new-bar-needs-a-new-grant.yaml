scenario: While a write waits, its path becomes a link to a file that only two approvers may release.
asserts: One grant, given under the lower bar, does not release it.
does_not_claim: That a link swapped after the last check is seen.
policy:
  id: p
  version: "1"
  rules:
    - {match: {paths: ./payroll}, effect: require_approval, reason: r, approval: {required_authority: {min_approvers: 2}}}
    - {match: {}, effect: require_approval, reason: r}
steps:
  - call: {tool: builtin.write, arguments: {path: a}, approval: grant, expect: granted}
  - call: {tool: builtin.write, arguments: {path: b}, meanwhile: {b: {link: payroll}}, approval: grant, expect: held, because: approval_required}
  - expect: {pending: 1}
