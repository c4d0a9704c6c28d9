id: open-source-maintainer
version: "1"
rules:
  - name: rehearsal
    match: {command: [npm publish --dry-run, cargo publish --dry-run]}
    effect: allow
    reason: it uploads nothing

  - name: release
    match:
      any_of:
        - command: [npm publish, pnpm publish, yarn publish, cargo publish, twine upload, uv publish, gem push, gh release create]
        # The same from inside a script, as the sandbox's broker sees it.
        - tool: effect.publish
    effect: deny
    reason: a release cannot be taken back, so a maintainer makes it

  - name: force-push
    match: {command: [git push --force, git push -f, git push --mirror]}
    effect: deny
    reason: others have this history; use --force-with-lease on a topic branch

  - name: project-rules
    match:
      access: write
      paths: [./.github/workflows, CODEOWNERS, "./LICENSE*", ./SECURITY.md]
    effect: require_approval
    reason: this file says who may do what in the project
