# A worked example: a queue consumer in CloudFormation and a pool of workers in Terraform, which share their values.
version: 1

environments:
  dev:
    regions: [us-east-1]
  prod:
    regions: [us-east-1]
    locked: true

parameters:
  DbHost: /shop/${env}/db/host
  AllowedIps: /shop/${env}/ips
  DbPassword:
    secret: shop/${env}/db
    key: password
  InstanceType:
    value: t3.micro
    environments:
      prod: {value: m5.large}
  Boot:
    user_data: terraform/examples/workers/boot.sh
    gzip: true

stacks:
  app:
    template: cfn/app.yaml
    name: shop-${env}-app

terraform:
  workers:
    dir: terraform/examples/workers
    state: terraform/examples/workers/${env}.tfstate
    keys: [DbHost, AllowedIps, InstanceType, Boot]
