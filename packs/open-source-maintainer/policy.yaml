id: open-source-maintainer
version: "1"
rules:
  # The level and `destructive` are the shell catalogue's verdict, which knows each dry run and `--help`.
  - name: release
    match:
      any_of:
        - required_level_gte: 4
          command:
            [npm pu*, pnpm publish, bun publish, yarn publish, yarn npm publish, yarn workspace * publish,
             cargo publish, cargo +* publish, poetry publish, uv publish, hatch publish, pdm publish, flit publish,
             twine upload, gem push, gh release create]
        # The same from inside a script, as the sandbox's broker sees it.
        - tool: effect.publish
    effect: deny
    reason: a release cannot be taken back, so a maintainer makes it

  - name: force-push
    match:
      destructive: true
      any_of:
        - command: [git push --force, git push -f, git push --mirror]
        # A refspec that starts with `+` is forced.
        - {command: git push, arguments: {command: {regex: '\bpush\b[^;&|]*\s["'']?\+\S'}}}
    effect: deny
    reason: others have this history; use --force-with-lease on a topic branch

  - name: project-rules
    match:
      access: write
      paths: [./.github/workflows, CODEOWNERS, "./LICENSE*", ./SECURITY.md]
    effect: require_approval
    reason: this file says who may do what in the project
