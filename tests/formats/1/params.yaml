# Every field of manifest version 1. Later releases must go on reading this file as it is.
version: 1
max_rate: 20
x-elsewhere: &elsewhere
  region: eu-central-1
  profile: shared
  role_arn: arn:aws:iam::210987654321:role/reader
environments:
  dev:
    regions: [us-east-1]
    vars: {tier: bronze}
  prod:
    regions: [us-east-1, eu-west-1]
    locked: true
    account: "012345678901"
    profile: prod
    role_arn: arn:aws:iam::${account}:role/reader
    vars: {tier: gold}
  prod-dr:
    extends: prod
    regions: [us-west-2]
parameters:
  Host: /app/${env}/host
  Ips: /app/ips
  Release: {ssm: /app/release, label: stable}
  Fixed: {ssm: /app/release, version: 1}
  Token: {ssm: /app/token, min_version: 2}
  Hook: {ssm: /app/hook, sensitive: true}
  Timeout: {ssm: /app/timeout, default: 30}
  Encoded: {ssm: /app/encoded, decode: true}
  Far: {ssm: /shared/far, <<: *elsewhere}
  Password: {secret: app/db, key: password, pin: true}
  Previous: {secret: app/db, stage: AWSPREVIOUS}
  Flags: {ssm_path: /app/flags}
  Size:
    value: t3.micro
    environments:
      prod: {value: m5.large}
  Zones: {value: [a, b]}
  VpcId: {stack_output: network.VpcId}
  Zone: {export: dns-ZoneId}
  Subnets: {terraform_output: subnet_ids, state: "s3://states/net.tfstate"}
  Layer: {lambda_layer: deps}
  Image: {ami: base-*, owners: [self]}
  Boot: {user_data: boot.sh, gzip: true}
stacks:
  app:
    template: app.yaml
    name: shop-${env}-app
    environments: [dev, prod]
    regions: [us-east-1, eu-west-1]
    parameters:
      DatabaseHost: Host
      TokenVersion: Token.version
      Stage: {value: "${tier}"}
    unpinned: [/app/*/banner]
    pinned: [/aws/service/*]
terraform:
  network:
    dir: network
    state: network/${env}.tfstate
    environments: [prod]
    regions: [us-east-1]
    keys: [Host, Flags*]
