version: 1

environments:
  dev:
    regions: [us-east-1]
  prod:
    regions: [us-east-1]
    locked: true

parameters:
  DbHost: /shop/${env}/db/host

stacks:
  api:
    template: template.yaml
    parameter_file: samconfig.toml
