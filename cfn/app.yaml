AWSTemplateFormatVersion: "2010-09-09"
Description: The shop's order queue and its consumer.

Parameters:
  DbHost:
    Type: String
    AllowedPattern: "[a-z0-9.-]+"
  DbPassword:
    Type: String
    NoEcho: true
  # CloudFormation hides a NoEcho parameter, so `status` compares this one.
  DbPasswordVersion:
    Type: String
  AllowedIps:
    Type: CommaDelimitedList

Resources:
  Orders:
    Type: AWS::SQS::Queue

  ConsumerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Service: lambda.amazonaws.com
            Action: sts:AssumeRole
      Policies:
        - PolicyName: take-orders
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt Orders.Arn

  Consumer:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: python3.13
      Handler: index.handler
      Role: !GetAtt ConsumerRole.Arn
      Code:
        ZipFile: |
          def handler(event, context):
              return None
      Environment:
        Variables:
          DB_HOST: !Ref DbHost
          DB_PASSWORD: !Ref DbPassword
          ALLOWED_IPS: !Join [" ", !Ref AllowedIps]
          # No manifest entry is needed for this: the generated copy has its version.
          RELEASE: "{{resolve:ssm:/shop/release}}"

Outputs:
  Consumer:
    Value: !Ref Consumer
  DbHost:
    Value: !Ref DbHost
