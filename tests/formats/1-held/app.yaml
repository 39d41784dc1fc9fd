Parameters:
  Release: {Type: String}
  Colour: {Type: String, Default: blue}
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: !Sub "${Release} {{resolve:ssm:/app/${Colour}}}"
