scenario: The same heredoc is fed to cat and to bash.
asserts: It is data for one, and code for the other.
does_not_claim: That every interpreter is known.
steps:
  - call: {command: "cat <<'EOF'\ngit reset --hard\nEOF", expect: allowed}
  - call: {command: "bash <<'EOF'\ngit reset --hard\nEOF", expect: held}
