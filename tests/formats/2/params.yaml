# Lock format 2, with `previous`, `held`, `withheld` and `set`, and a snapshot. released/ was generated from it.
version: 1
environments:
  prod: {regions: [us-east-1], locked: true}
parameters:
  Host: /app/host
  Release: /app/release
  Ips: /app/ips
  Token: /app/token
  Db: {secret: app/db, key: password}
  Flags: {ssm_path: /app/flags}
stacks:
  app: {template: app.yaml}
  web: {template: web.yaml}
terraform:
  infra:
    dir: .
    snapshot: values/${env}.json
