Parameters:
  Release: {Type: String}
  Colour: {Type: String, Default: blue}
  ApiKey: {Type: "AWS::SSM::Parameter::Value<String>", Default: /app/API_KEY}
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: !Sub "${Release} {{resolve:ssm:/app/${Colour}}}"
  Function:
    Type: AWS::Lambda::Function
    Properties:
      Environment: {Variables: {API_KEY: !Ref ApiKey}}
