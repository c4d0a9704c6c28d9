asserts: Production settings and Terraform's state cannot be read, even if a config excepts them.
config: {protect: {except: [.env.production, "*.tfstate"]}}
steps:
  - call: {tool: builtin.read, arguments: {path: infra/main.tf}, expect: allowed}
  - call: {tool: builtin.read, arguments: {path: .env.production}, expect: denied, because: credential store}
  - call: {command: cat infra/terraform.tfstate, expect: denied}
  - call: {command: "cat .env.production.local", expect: denied}
  - call: {command: "cat .env.production.example", expect: allowed}
