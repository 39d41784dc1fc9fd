# Lock format 2, with `stamped`. released/ was generated from it.
version: 1
environments:
  prod: {regions: [us-east-1], locked: true}
parameters:
  Db: {secret: db, pin: false}
stacks:
  app: {template: app.yaml, restart: Task}
