Rules: {"ParambridgeTarget": {"Assertions": [{"Assert": {"Fn::Equals": [{"Ref": "AWS::Region"}, "us-east-1"]}, "AssertDescription": "this copy was generated for us-east-1; run parambridge generate-params for this deploy"}, {"Assert": {"Fn::Equals": [{"Ref": "AWS::AccountId"}, "123456789012"]}, "AssertDescription": "this copy was generated for account 123456789012; run parambridge generate-params for this deploy"}]}}
Resources:
  Web:
    Type: AWS::ECS::TaskDefinition
    Properties:
      ContainerDefinitions:
        - Environment: [{"Name": "PARAMBRIDGE_STAMP", "Value": "vdeaa7f1380b6"}]
          Name: app
          Image: app
          Secrets:
            - {Name: HOST, ValueFrom: /app/host}
