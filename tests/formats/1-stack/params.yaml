# A stack whose references later releases treat differently. Its lock and released/ were written by release 9ba1770.
version: 1
environments:
  prod: {regions: [us-east-1], locked: true}
parameters:
  Engine: {value: "3.10"}
  Ips: /app/ips
stacks:
  app: {template: app.yaml}
