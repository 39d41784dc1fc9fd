# Lock format 2, with `publisher`, a value that waits and `recreated`, and a snapshot. released/ was generated from it.
version: 1
environments:
  prod: {regions: [us-east-1], locked: true}
parameters:
  Vpc: /net/vpc
  Subnet: /net/subnet
  Zone: {stack_output: net-prod.Zone, default: none}
stacks:
  net: {template: net.yaml}
  app: {template: app.yaml}
terraform:
  infra:
    dir: .
    snapshot: values/${env}.json
