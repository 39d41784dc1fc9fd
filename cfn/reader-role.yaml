AWSTemplateFormatVersion: "2010-09-09"
Description: The role that parambridge reads with. It can neither write, nor decrypt a parameter or a secret.

Parameters:
  TrustedPrincipal:
    Type: String
    Description: The ARNs of the roles or users that run parambridge, with commas between. Empty trusts only OIDC.
    Default: ""
    AllowedPattern: "(([0-9]{12}|arn:[a-z-]+:(iam|sts)::[0-9]{12}:[A-Za-z0-9_+=,.@/-]+)(,(?=arn:)|$))*"
    ConstraintDescription: must be the ARNs of roles, users or accounts, with commas between
  OidcProviderArn:
    Type: String
    Description: The ARN of your CI's OIDC provider in this account, which must exist already.
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:iam::[0-9]{12}:oidc-provider/[A-Za-z0-9_./-]+)?"
    ConstraintDescription: must be arn:aws:iam::ACCOUNT:oidc-provider/HOST
  OidcSubjects:
    Type: String
    Description: The subjects to trust, with commas between, such as repo:shop/infra:ref:refs/heads/main.
    Default: ""
    AllowedPattern: "([A-Za-z0-9_.:/@+=|-]+([, ][A-Za-z0-9_.:/@+=|-]+)*)?"
    ConstraintDescription: must be whole subjects with commas between, and no wildcard
  OidcAudience:
    Type: String
    Description: The audience that a token must have.
    Default: sts.amazonaws.com
    AllowedPattern: "[A-Za-z0-9_.:/@+=|-]+"
    ConstraintDescription: must be one audience, with no wildcard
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
  SharedParameters:
    Type: String
    Description: The ARNs of parameters that other accounts share, with commas between. Each may end in *.
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:ssm:[a-z0-9*-]+:[0-9]{12}:parameter/[A-Za-z0-9_./*-]+(,(?!$)|$))*"
    ConstraintDescription: must be arn:aws:ssm:REGION:ACCOUNT:parameter/NAME, with commas between
  SharedSecrets:
    Type: String
    Description: The ARNs of secrets that other accounts share, with commas between. Each may end in *.
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:secretsmanager:[a-z0-9*-]+:[0-9]{12}:secret:[A-Za-z0-9_+=.@/*-]+(,(?!$)|$))*"
    ConstraintDescription: must be arn:aws:secretsmanager:REGION:ACCOUNT:secret:NAME, with commas between
  AssumableRoles:
    Type: String
    Description: Each `role_arn` of the manifest that this role must assume, with commas between.
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:iam::[0-9]{12}:role/[A-Za-z0-9_+=.@/-]+(,(?!$)|$))*"
    ConstraintDescription: must be whole ARNs of roles with commas between, and no wildcard
  StateBucket:
    Type: String
    Description: The bucket of Terraform states. Leave it empty unless `state` is in S3, since a state can hold secrets.
    Default: ""
  StateKeyArn:
    Type: String
    Description: The ARN of the customer KMS key that encrypts that bucket. Only S3 may decrypt with it.
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[A-Za-z0-9-]+)?"
    ConstraintDescription: must be the ARN of a key, not of an alias
  StateLockTable:
    Type: String
    Description: The backend's `dynamodb_table`, from which a root's `cli` reads a state's checksum.
    Default: ""
    AllowedPattern: "[A-Za-z0-9_.-]*"
    ConstraintDescription: must be a table's name
  ReadUserData:
    Type: String
    Description: Whether `userdata decode` may read instances and launch templates.
    AllowedValues: ["true", "false"]
    Default: "false"

Rules:
  SomeoneIsTrusted:
    RuleCondition: !Equals [!Ref TrustedPrincipal, ""]
    Assertions:
      - Assert: !Not [!Equals [!Ref OidcProviderArn, ""]]
        AssertDescription: Give TrustedPrincipal, OidcProviderArn or both.
  ProviderHasSubjects:
    RuleCondition: !Not [!Equals [!Ref OidcProviderArn, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref OidcSubjects, ""]]
        AssertDescription: Give OidcSubjects, which say whose tokens are trusted.
  SubjectsHaveProvider:
    RuleCondition: !Not [!Equals [!Ref OidcSubjects, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref OidcProviderArn, ""]]
        AssertDescription: Give OidcProviderArn, which issues the tokens of OidcSubjects.

Conditions:
  HasPrincipal: !Not [!Equals [!Ref TrustedPrincipal, ""]]
  HasProvider: !Not [!Equals [!Ref OidcProviderArn, ""]]
  HasBoth: !And [!Condition HasPrincipal, !Condition HasProvider]
  HasSharedParameters: !Not [!Equals [!Ref SharedParameters, ""]]
  HasSharedSecrets: !Not [!Equals [!Ref SharedSecrets, ""]]
  HasAssumableRoles: !Not [!Equals [!Ref AssumableRoles, ""]]
  HasStateKey: !Not [!Equals [!Ref StateKeyArn, ""]]
  HasStateLockTable: !Not [!Equals [!Ref StateLockTable, ""]]
  HasStateBucket: !Not [!Equals [!Ref StateBucket, ""]]
  ReadsUserData: !Equals [!Ref ReadUserData, "true"]

Resources:
  Reader:
    Type: AWS::IAM::Role
    Properties:
      # As text, because the names of the conditions hold the provider's host, and a template cannot compute a key.
      AssumeRolePolicyDocument: !Sub
        - '{"Version": "2012-10-17", "Statement": [${Principal}${Comma}${Provider}]}'
        - Principal: !If
            - HasPrincipal
            - !Sub
              - '{"Effect": "Allow", "Principal": {"AWS": ["${Principals}"]}, "Action": "sts:AssumeRole"}'
              # A role's name may hold a comma, but no colon.
              - Principals: !Join ['", "arn:', !Split [",arn:", !Ref TrustedPrincipal]]
            - ""
          Comma: !If [HasBoth, ",", ""]
          Provider: !If
            - HasProvider
            - !Sub
              - >-
                {"Effect": "Allow", "Principal": {"Federated": "${OidcProviderArn}"},
                "Action": "sts:AssumeRoleWithWebIdentity",
                "Condition": {"StringEquals": {"${Issuer}:aud": "${OidcAudience}", "${Issuer}:sub": ["${Subjects}"]}}}
              - Issuer: !Select [1, !Split [":oidc-provider/", !Ref OidcProviderArn]]
                Subjects: !Join ['", "', !Split [",", !Ref OidcSubjects]]
            - ""
      Policies:
        - PolicyName: read
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [ssm:GetParameterHistory, ssm:GetParameters, ssm:GetParametersByPath]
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
              - !If
                - HasSharedParameters
                - Effect: Allow
                  Action: [ssm:GetParameterHistory, ssm:GetParameters]
                  Resource: !Split [",", !Ref SharedParameters]
                - !Ref AWS::NoValue
              - !If
                - HasSharedSecrets
                - Effect: Allow
                  Action: [secretsmanager:DescribeSecret, secretsmanager:ListSecretVersionIds]
                  Resource: !Split [",", !Ref SharedSecrets]
                - !Ref AWS::NoValue
              - !If
                - HasAssumableRoles
                - Effect: Allow
                  Action: [sts:AssumeRole]
                  Resource: !Split [",", !Ref AssumableRoles]
                - !Ref AWS::NoValue
              - !If
                - HasStateKey
                - Effect: Allow
                  Action: [kms:Decrypt]
                  Resource: !Ref StateKeyArn
                  Condition:
                    StringLike:
                      kms:ViaService: s3.*
                - !Ref AWS::NoValue
              - !If
                - HasStateLockTable
                - Effect: Allow
                  Action: [dynamodb:GetItem]
                  Resource: !Sub arn:${AWS::Partition}:dynamodb:*:${AWS::AccountId}:table/${StateLockTable}
                - !Ref AWS::NoValue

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
    Description: For a pipeline to sign in as, or for `role_arn` in the manifest.
    Value: !GetAtt Reader.Arn
