- id: parambridge-lint
  name: parambridge lint
  description: Find CloudFormation dynamic references that will not work, or not update.
  entry: parambridge lint
  language: python
  files: (?i)\.(ya?ml|json|template|cfn)$
  require_serial: true
