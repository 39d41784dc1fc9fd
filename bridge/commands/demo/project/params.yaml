version: 1
environments:
  dev: {regions: [us-east-1]}
  prod: {regions: [us-east-1], locked: true}
parameters:
  DbHost: /shop/db/host
  DbPassword: {secret: shop/db, key: password}
  Boot: {user_data: boot.sh, gzip: true}
stacks:
  app: {template: app.yaml}
terraform:
  workers: {dir: workers, state: workers/terraform.tfstate}
