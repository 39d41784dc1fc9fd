# The least that SAM's translator needs before it reads each property. sam_create_only_table.py puts its markers in these.
# A name that the user chooses is always Any.
x-shared:
  - &function {Runtime: python3.12, Handler: a.b, CodeUri: {Bucket: b, Key: k}}
  - &machine {Definition: {StartAt: A, States: {A: {Type: Succeed}}}}
  - &arn arn:aws:lambda:us-east-1:123456789012:function:f
  - &domain {DomainName: a.example, CertificateArn: c, Route53: {HostedZoneId: z}}
  - &access [{Type: BASIC_AUTH, URI: u}]
  - &letters {Type: SQS}
  - &hooks {Type: AllAtOnce}
  - &runtime {Name: APPSYNC_JS, Version: 1.0.0}

resources:
  Api:
    - {StageName: s, Cors: {AllowOrigin: "'*'"}, EndpointConfiguration: {Type: REGIONAL}}
    - {StageName: s, DefinitionUri: {Bucket: b, Key: k}}
    - {StageName: s, Domain: *domain}
    - {StageName: s, Domain: {<<: *domain, Route53: {HostedZoneName: z}}}
    - {StageName: s, Domain: {<<: *domain, EndpointConfiguration: PRIVATE, AccessAssociation: {VpcEndpointId: v}}}
    - {StageName: s, Auth: {UsagePlan: {CreateUsagePlan: PER_API}}}
    - {StageName: s, Auth: {Authorizers: {Any: {UserPoolArn: p}}}}
    - {StageName: s, Auth: {Authorizers: {Any: {FunctionArn: *arn}}}}
  Application:
    - {Location: "https://b.s3.amazonaws.com/t.yaml"}
  CapacityProvider:
    - {VpcConfig: {SubnetIds: [s], SecurityGroupIds: [g]}}
  Connector:
    - {Source: {Id: Function}, Destination: {Type: "AWS::SQS::Queue", Arn: q}, Permissions: [Write]}
    - {Source: {Type: "AWS::SNS::Topic", Arn: t}, Destination: {Type: "AWS::Lambda::Function", Arn: f}, Permissions: [Write]}
    - {Source: {Type: "AWS::SNS::Topic", Arn: t}, Destination: {Type: "AWS::SQS::Queue", Arn: q, QueueUrl: u}, Permissions: [Write]}
  Function:
    - {<<: *function, DeadLetterQueue: {Type: SQS, TargetArn: q}, FunctionUrlConfig: {AuthType: NONE}}
    - {<<: *function, AutoPublishAlias: live, DeploymentPreference: *hooks, CapacityProviderConfig: {Arn: c}}
    - {<<: *function, EventInvokeConfig: {DestinationConfig: {OnSuccess: *letters, OnFailure: *letters}}}
    - {PackageType: Image, ImageUri: i}
    - {Runtime: python3.12, Handler: a.b, InlineCode: c}
  GraphQLApi:
    - Auth: {Type: API_KEY}
      SchemaInline: s
      ApiKeys: {Any: {}}
      DomainName: {DomainName: a.example, CertificateArn: c}
      Cache: {ApiCachingBehavior: FULL_REQUEST_CACHING, Ttl: 1, Type: SMALL}
      DataSources: {DynamoDb: {Any: {TableName: t, TableArn: a}}}
      Functions: {Any: {DataSource: NONE, Runtime: *runtime, InlineCode: c}}
      Resolvers: {Any: {Any: {Runtime: *runtime, Pipeline: [Any]}}}
    - {Auth: {Type: AWS_LAMBDA, LambdaAuthorizer: {AuthorizerUri: u}}, SchemaUri: "s3://b/k", DataSources: {Lambda: {Any: {FunctionArn: f}}}}
    - {Auth: {Type: OPENID_CONNECT, OpenIDConnect: {Issuer: i}}, SchemaInline: s}
    - {Auth: {Type: AMAZON_COGNITO_USER_POOLS, UserPool: {UserPoolId: p}}, SchemaInline: s}
    - {Auth: {Type: API_KEY, Additional: [{Type: AWS_LAMBDA, LambdaAuthorizer: {AuthorizerUri: u}}]}, SchemaInline: s}
    - {Auth: {Type: API_KEY, Additional: [{Type: OPENID_CONNECT, OpenIDConnect: {Issuer: i}}]}, SchemaInline: s}
    - {Auth: {Type: API_KEY, Additional: [{Type: AMAZON_COGNITO_USER_POOLS, UserPool: {UserPoolId: p}}]}, SchemaInline: s}
  HttpApi:
    - {Domain: *domain}
    - {Domain: {<<: *domain, Route53: {HostedZoneName: z}}}
    - {DefinitionUri: {Bucket: b, Key: k}}
    - {Auth: {Authorizers: {Any: {IdentitySource: s, JwtConfiguration: {issuer: i, audience: [a]}}}}}
    - {Auth: {Authorizers: {Any: {FunctionArn: *arn, AuthorizerPayloadFormatVersion: 2.0, EnableFunctionDefaultPermissions: true}}}}
  LayerVersion:
    - {ContentUri: {Bucket: b, Key: k}}
  MicrovmImage:
    - {Name: n, CodeUri: "s3://b/k", BaseImageArn: a, BaseImageVersion: "1"}
  NetworkConnector:
    - {VpcConfig: {SubnetIds: [s], SecurityGroupIds: [g], NetworkProtocol: IPv4}}
  SimpleTable:
    - {PrimaryKey: {Name: id, Type: String}}
  StateMachine:
    - *machine
    - {<<: *machine, AutoPublishAlias: live, DeploymentPreference: {Type: ALL_AT_ONCE}}
    - {DefinitionUri: {Bucket: b, Key: k}}
  WebFunction:
    - {Runtime: nodejs24.x, CodeUri: "s3://b/k", AuthType: IamAuth}
    - {Runtime: nodejs24.x, CodeUri: "s3://b/k", AuthType: IamAuth, EndpointType: MultiRegion, AutoDeploymentMode: Disabled, ReplicaRegions: [us-west-2]}
  WebSocketApi:
    - {RouteSelectionExpression: e, Routes: {Any: {FunctionArn: *arn}}, Domain: *domain}
    - {RouteSelectionExpression: e, Routes: {Any: {FunctionArn: *arn}}, Domain: {<<: *domain, Route53: {HostedZoneName: z}}}
    - {RouteSelectionExpression: e, Routes: {$connect: {FunctionArn: *arn}}, Auth: {AuthType: CUSTOM, AuthArn: *arn}}

# Each is tried in the first sample of every type that takes it.
events:
  AlexaSkill: [{SkillId: s}]
  Api: [{Path: /a, Method: get}]
  CloudWatchEvent: [{Pattern: {source: [s]}}]
  CloudWatchLogs: [{LogGroupName: g, FilterPattern: p}]
  Cognito: [{UserPool: {Ref: Pool}, Trigger: PreSignUp}]
  DocumentDB: [{Cluster: c, DatabaseName: d, StartingPosition: LATEST, SourceAccessConfigurations: *access}]
  DynamoDB: [{Stream: s, StartingPosition: LATEST}]
  EventBridgeRule: [{Pattern: {source: [s]}}, {Pattern: {source: [s]}, DeadLetterConfig: *letters}]
  HttpApi: [{Path: /a, Method: get}]
  IoTRule: [{Sql: s}]
  Kinesis: [{Stream: s, StartingPosition: LATEST}]
  MQ: [{Broker: b, Queues: [q], SourceAccessConfigurations: *access}]
  MSK: [{Stream: s, Topics: [t], StartingPosition: LATEST}]
  S3: [{Bucket: {Ref: Bucket}, Events: e}]
  SNS: [{Topic: t}, {Topic: t, SqsSubscription: true}, {Topic: t, SqsSubscription: {QueueArn: q, QueueUrl: u}}]
  SQS: [{Queue: q}]
  Schedule: [{Schedule: s}, {Schedule: s, DeadLetterConfig: *letters}]
  ScheduleV2: [{ScheduleExpression: s}, {ScheduleExpression: s, DeadLetterConfig: *letters}]
  SelfManagedKafka: [{KafkaBootstrapServers: [s], Topics: [t], SourceAccessConfigurations: *access}]

# Resources that a sample may name.
others:
  Bucket: {Type: "AWS::S3::Bucket"}
  Pool: {Type: "AWS::Cognito::UserPool"}
  Function: {Type: "AWS::Lambda::Function", Properties: {Role: {"Fn::GetAtt": [Role, Arn]}}}
  Role: {Type: "AWS::IAM::Role"}
