Parameters:
  DbHost: {Type: String}
  DbPassword: {Type: String}
  BootBase64: {Type: String}
Resources:
  Servers:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateName: !Ref AWS::StackName
      LaunchTemplateData:
        UserData: !Ref BootBase64
Outputs:
  DbHost:
    Value: !Ref DbHost
  Release:
    Value: "{{resolve:ssm:/shop/release}}"
