# Lock format 1, with entries at `?for=restart`. released/ was generated from it.
version: 1
environments:
  prod: {regions: [us-east-1], locked: true}
parameters:
  Db: {secret: db, pin: false}
stacks:
  app: {template: app.yaml, restart: Task}
