Parameters:
  Zone: {Type: String}
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: "{{resolve:ssm:/net/vpc}} {{resolve:ssm:/app/host}}"
