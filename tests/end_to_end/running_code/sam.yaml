Transform: AWS::Serverless-2016-10-31
Globals:
  Function:
    Runtime: python3.12
    Handler: index.handler
    AutoPublishAlias: live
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
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: orders
      Role: arn:aws:iam::000000000000:role/app
      InlineCode: "def handler(event, context): pass"
      Environment:
        Variables:
          HOST: '{{resolve:ssm:/app/host}}'
          TOKEN: '{{resolve:secretsmanager:app/token}}'
          PASSWORD: '{{resolve:secretsmanager:app/password}}'
  Hook:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: hook
      Role: arn:aws:iam::000000000000:role/app
      InlineCode: "def handler(event, context): pass"
      Environment:
        Variables:
          TIMEOUT: '{{resolve:ssm:/app/timeout}}'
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
    Type: AWS::Serverless::Api
    Properties:
      Name: shop
      StageName: live
      OpenApiVersion: 3.0.1
      DefinitionBody:
        openapi: 3.0.1
        info: {title: shop, version: '1'}
        paths:
          /:
            get:
              x-amazon-apigateway-integration:
                type: http_proxy
                httpMethod: GET
                uri: 'https://{{resolve:ssm:/app/host}}/{{resolve:secretsmanager:app/token}}'
Outputs:
  Queue: {Value: !GetAtt Queue.Arn, Export: {Name: queue}}
  Alias: {Value: !Ref Orders.Alias, Export: {Name: alias}}
  Api: {Value: !Ref Api, Export: {Name: api}}
  Version: {Value: !Ref Hook.Version, Export: {Name: version}}
