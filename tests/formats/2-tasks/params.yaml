version: 1
environments:
  prod: {regions: [us-east-1], locked: true}
stacks:
  app: {template: app.yaml}
