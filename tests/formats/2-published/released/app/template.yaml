Rules: {"ParambridgeTarget": {"Assertions": [{"Assert": {"Fn::Equals": [{"Ref": "AWS::Region"}, "us-east-1"]}, "AssertDescription": "this copy was generated for us-east-1; run parambridge generate-params for this deploy"}, {"Assert": {"Fn::Equals": [{"Ref": "AWS::AccountId"}, "123456789012"]}, "AssertDescription": "this copy was generated for account 123456789012; run parambridge generate-params for this deploy"}]}}
Parameters:
  Zone: {Type: String}
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: "{{resolve:ssm:/net/vpc:1}} db2.internal"
