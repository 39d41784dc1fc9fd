Rules: {"ParambridgeTarget": {"Assertions": [{"Assert": {"Fn::Equals": [{"Ref": "AWS::Region"}, "us-east-1"]}, "AssertDescription": "this copy was generated for us-east-1; run parambridge generate-params for this deploy"}, {"Assert": {"Fn::Equals": [{"Ref": "AWS::AccountId"}, "123456789012"]}, "AssertDescription": "this copy was generated for account 123456789012; run parambridge generate-params for this deploy"}]}}
Resources:
  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      ContainerDefinitions:
        - Environment: [{"Name": "PARAMBRIDGE_STAMP", "Value": "vab91f7dc0313"}]
          Name: web
          Image: web
          Secrets:
            - {Name: DB, ValueFrom: "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-mRZNEf"}
            - {Name: API, ValueFrom: "arn:aws:secretsmanager:us-east-1:123456789012:secret:api-bzrFaT"}
