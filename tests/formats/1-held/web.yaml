Parameters:
  Tier: {Type: String}
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: !Sub "{{resolve:ssm:/web/${Tier}}}"
