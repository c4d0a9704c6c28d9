id: unattended-ci
version: "1"
rules:
  - name: nobody-to-sign
    match: {required_level_gte: 4}
    effect: deny
    reason: nobody is here to approve this; leave the change in the work tree for the job's next step

  - name: pipeline
    match:
      access: write
      paths: [./.github/workflows, ./.github/actions, ./.gitlab-ci.yml, ./.circleci, ./.buildkite, ./Jenkinsfile]
    effect: deny
    reason: the pipeline says what this job may do, so a person changes it
