# Lock format 1 with `held` and `set`, and a snapshot. Release 8a25fe8 wrote locks/, values/ and released/.
# It left out of `set` the pins of a stack such as `web`, whose parameter has no value without --set.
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
