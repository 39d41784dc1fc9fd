AWSTemplateFormatVersion: "2010-09-09"
Description: The role that parambridge reads with. It can neither write nor decrypt.

Parameters:
  TrustedPrincipal:
    Type: String
    Description: The ARN of the role or user that runs parambridge.
  ParameterPrefix:
    Type: String
    Description: The parameters that may be read, such as /shop.
    AllowedPattern: "(/[A-Za-z0-9_.-]+)+"
  SecretPrefix:
    Type: String
    Description: How the names of the secrets that may be described start, such as shop/.
    MinLength: 1
  StackPrefix:
    Type: String
    Description: How the names of the stacks that may be read start. Empty means every stack.
    Default: ""
  StateBucket:
    Type: String
    Description: The bucket of Terraform states. Leave it empty unless `state` is in S3, since a state can hold secrets.
    Default: ""
  ReadUserData:
    Type: String
    Description: Whether `userdata decode` may read instances and launch templates.
    AllowedValues: ["true", "false"]
    Default: "false"

Conditions:
  HasStateBucket: !Not [!Equals [!Ref StateBucket, ""]]
  ReadsUserData: !Equals [!Ref ReadUserData, "true"]

Resources:
  Reader:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              AWS: !Ref TrustedPrincipal
            Action: sts:AssumeRole
      Policies:
        - PolicyName: read
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [ssm:GetParameters, ssm:GetParametersByPath]
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter${ParameterPrefix}
                  - !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter${ParameterPrefix}/*
                  - !Sub arn:${AWS::Partition}:ssm:*::parameter/aws/service/*
              - Effect: Allow
                Action: [secretsmanager:DescribeSecret, secretsmanager:ListSecretVersionIds]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:*:${AWS::AccountId}:secret:${SecretPrefix}*
              - Effect: Allow
                Action: [cloudformation:DescribeStacks, cloudformation:GetTemplate, cloudformation:ListStackResources]
                Resource: !Sub arn:${AWS::Partition}:cloudformation:*:${AWS::AccountId}:stack/${StackPrefix}*
              # These take no narrower resource.
              - Effect: Allow
                Action: [cloudformation:ListExports, ec2:DescribeImages, lambda:ListLayerVersions]
                Resource: "*"
              # AWS's own key for Parameter Store lets any reader decrypt, unless that is denied.
              - Effect: Deny
                Action: [kms:Decrypt]
                Resource: "*"
                Condition:
                  StringLike:
                    kms:ViaService: ssm.*

  StateAccess:
    Type: AWS::IAM::RolePolicy
    Condition: HasStateBucket
    Properties:
      RoleName: !Ref Reader
      PolicyName: read-states
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject]
            Resource: !Sub arn:${AWS::Partition}:s3:::${StateBucket}/*
          # Without this, S3 answers "access denied" for a state that does not exist yet.
          - Effect: Allow
            Action: [s3:ListBucket]
            Resource: !Sub arn:${AWS::Partition}:s3:::${StateBucket}

  UserDataAccess:
    Type: AWS::IAM::RolePolicy
    Condition: ReadsUserData
    Properties:
      RoleName: !Ref Reader
      PolicyName: read-user-data
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ec2:DescribeInstanceAttribute, ec2:DescribeLaunchTemplateVersions]
            Resource: "*"

Outputs:
  RoleArn:
    Description: For `role_arn` in the manifest.
    Value: !GetAtt Reader.Arn
