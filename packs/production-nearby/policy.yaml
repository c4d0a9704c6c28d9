id: production-nearby
version: "1"
rules:
  - name: teardown
    match:
      command:
        - terraform destroy
        - terraform apply -destroy
        - tofu destroy
        - tofu apply -destroy
        - pulumi destroy
        - kubectl delete namespace
        - kubectl delete ns
        - helm uninstall
    effect: deny
    reason: a person tears down infrastructure, at their own terminal

  # To reserve this for some people, list their keys in rules.yaml under `approvals.authorized_keys`, and add:
  #   approval: {required_authority: {approvers: [NAME]}}
  - name: names-production
    match:
      command: [kubectl, helm, terraform, tofu, pulumi, aws, gcloud, az, psql, mysql, mongosh, redis-cli, ssh]
      arguments: {command: {regex: '(^|[^a-z])prod(uction)?([^a-z]|$)'}}
    effect: require_approval
    reason: it names production
