Rules: {"ParambridgeTarget": {"Assertions": [{"Assert": {"Fn::Equals": [{"Ref": "AWS::Region"}, "us-east-1"]}, "AssertDescription": "this copy was generated for us-east-1; run parambridge generate-params for this deploy"}, {"Assert": {"Fn::Equals": [{"Ref": "AWS::AccountId"}, "123456789012"]}, "AssertDescription": "this copy was generated for account 123456789012; run parambridge generate-params for this deploy"}]}}
Parameters:
  Release: {Type: String}
  Colour: {"AllowedValues": ["green"], "ConstraintDescription": "does not fit: this copy was generated for another value of Colour; run parambridge generate-params for this deploy", Type: String}
  ApiKey: {"AllowedPattern": "(?!/app/API_KEY(:.*)?$|/|arn:[^:]*:ssm:)[\\s\\S]*", "ConstraintDescription": "must come from the parameter file that was generated with this template", Type: "String"}
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: !Sub "${Release} {{resolve:ssm:/app/${Colour}:1}}"
  Function:
    Type: AWS::Lambda::Function
    Properties:
      Environment: {Variables: {API_KEY: !Ref ApiKey}}
