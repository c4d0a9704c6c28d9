id: production-nearby
version: "1"
rules:
  # The level and `destructive` are the shell catalogue's verdict, which knows each alias, dry run and `--help`.
  - name: teardown
    match:
      required_level_gte: 4
      any_of:
        - {command: [terraform, tofu, terragrunt, pulumi, helm], destructive: true}
        - command: [terraform apply -*destroy, tofu apply -*destroy, terragrunt apply -*destroy]
        - command: [kubectl delete namespace*, kubectl delete ns, kubectl delete ns/*, "kubectl delete ns,*"]
    effect: deny
    reason: a person tears down infrastructure, at their own terminal

  - name: offline
    match:
      command: [terraform fmt, terraform validate, tofu fmt, tofu validate, helm lint, helm template]
    effect: allow
    reason: it works on local files

  # To reserve this for some people, list their keys in rules.yaml under `approvals.authorized_keys`, and add:
  #   approval: {required_authority: {approvers: [NAME]}}
  - name: names-production
    match:
      command: [kubectl, helm, terraform, tofu, pulumi, aws, gcloud, az, psql, mysql, mongosh, redis-cli, ssh]
      arguments: {command: {regex: '(^|[^a-z])prod(uction)?([^a-z]|$)'}}
    effect: require_approval
    reason: it names production
