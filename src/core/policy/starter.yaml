# The first rule that matches a call decides it, so denials come first. With no match a call is
# denied. Whatever is written here, L5 is denied and L4 waits for a signature.
#
#   lodestar policy check      finds mistakes
#   lodestar policy explain    tries one call
#   lodestar policy trust      puts an edit in force
id: project
version: "1"
rules:
  # - name: no-payroll
  #   match: { paths: ["**/payroll", "*.ledger"] }
  #   effect: deny
  #   reason: payroll is off limits
  #   examples:
  #     - { tool: builtin.read, arguments: { path: books/2026.ledger } }

  - name: write-outside-project
    match: { access: write, paths: ["!.", "!/tmp", "!/dev"] }
    effect: require_approval
    reason: it changes a file outside the project

  - name: ungraded
    match: { graded: false }
    effect: require_approval
    reason: nobody has graded this tool; `lodestar policy grade` proposes grades for a server, and `tool_defaults` takes any

  - name: stacked-sql
    match: { tool: "mcp.*.query", arguments: { sql: { regex: ';\s*[^\s;]' } } }
    effect: require_approval
    reason: a second SQL statement can end the read-only transaction; send one at a time

  - name: local-work
    match: { required_level_lte: 3 }
    effect: allow
    reason: tools up to L3 run unasked
    # limit: { max_calls: 600, window_seconds: 60 }
