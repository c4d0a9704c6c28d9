scenario: A push from the shell is granted for a while.
asserts: The same push runs beside other local commands. Another branch, address, option, variable or folder is held, and so is a word known only at run time.
does_not_claim: That the branch still holds the same commits.
config: {}
steps:
  - files:
      .git/HEAD: "ref: refs/heads/topic\n"
      .git/config: "[remote \"origin\"]\nurl = https://forge.example/app.git\n"
      .git/objects/keep: ""
      .git/refs/heads/topic: "4b825dc642cb6eb9a060e54bf8d69288fbee4904\n"
  - call: {command: git push origin topic, approval: standing, expect: granted}
  - call: {command: make && git push origin topic, expect: granted}
  - call: {command: echo a-b=c =d && git push origin topic, expect: granted}
  - call: {command: git push origin main, expect: held}
  - call: {command: git push upstream topic, expect: held}
  - call: {command: git push --tags origin topic, expect: held}
  - call: {command: export GIT_DIR=other; git push origin topic, expect: held}
  - call: {command: export A1=other; git push origin topic, expect: held}
  - call: {command: git -C other push origin topic, expect: held}
  - call: {command: git push origin topic; npm publish, expect: held}
  - call: {command: git push origin topic; cat .env, expect: held}
  - call: {command: "git push origin $BRANCH", expect: held}
  - files: {.git/config: "[remote \"origin\"]\nurl = https://other.example/app.git\n"}
  - call: {command: git push origin topic, expect: held}
