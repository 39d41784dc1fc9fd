Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: '{{resolve:ssm:/app/queue}}'
      VisibilityTimeout: '{{resolve:ssm:/app/timeout}}'
  Table:
    Type: AWS::DynamoDB::Table
    Properties:
      TableName: '{{resolve:secretsmanager:app/store:SecretString:table}}'
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      KeySchema: [{AttributeName: id, KeyType: HASH}]
  Orders:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: orders
      Runtime: python3.12
      Handler: index.handler
      Role: arn:aws:iam::000000000000:role/app
      Code: {ZipFile: "def handler(event, context): pass"}
      Environment:
        Variables:
          HOST: '{{resolve:ssm:/app/host}}'
          TOKEN: '{{resolve:secretsmanager:app/token}}'
          PASSWORD: '{{resolve:secretsmanager:app/password}}'
  OrdersVersion:
    Type: AWS::Lambda::Version
    Properties:
      FunctionName: !Ref Orders
  Live:
    Type: AWS::Lambda::Alias
    Properties:
      Name: live
      FunctionName: !Ref Orders
      FunctionVersion: !GetAtt OrdersVersion.Version
  Hook:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: hook
      Runtime: python3.12
      Handler: index.handler
      Role: arn:aws:iam::000000000000:role/app
      Code: {ZipFile: "def handler(event, context): pass"}
      Environment:
        Variables:
          TIMEOUT: '{{resolve:ssm:/app/timeout}}'
  HookVersion:
    Type: AWS::Lambda::Version
    Properties:
      FunctionName: !Ref Hook
  Web:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: web
      ContainerDefinitions:
        - Name: web
          Image: nginx
          Memory: 128
          Secrets:
            - Name: HOST
              ValueFrom: /app/host
            - Name: TOKEN
              ValueFrom: !Sub arn:aws:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:app/token
            - Name: PASSWORD
              ValueFrom: !Sub arn:aws:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:app/password
  Api:
    Type: AWS::ApiGateway::RestApi
    Properties:
      Name: shop
  Get:
    Type: AWS::ApiGateway::Method
    Properties:
      RestApiId: !Ref Api
      ResourceId: !GetAtt Api.RootResourceId
      HttpMethod: GET
      AuthorizationType: NONE
      Integration:
        Type: HTTP_PROXY
        IntegrationHttpMethod: GET
        Uri: 'https://{{resolve:ssm:/app/host}}/{{resolve:secretsmanager:app/token}}'
  Deployment:
    Type: AWS::ApiGateway::Deployment
    DependsOn: Get
    Properties:
      RestApiId: !Ref Api
  Stage:
    Type: AWS::ApiGateway::Stage
    Properties:
      RestApiId: !Ref Api
      DeploymentId: !Ref Deployment
      StageName: live
Outputs:
  Queue: {Value: !GetAtt Queue.Arn, Export: {Name: queue}}
  Alias: {Value: !Ref Live, Export: {Name: alias}}
  Api: {Value: !Ref Api, Export: {Name: api}}
  Version: {Value: !Ref HookVersion, Export: {Name: version}}
