Resources:
  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      ContainerDefinitions:
        - Name: web
          Image: web
          Secrets:
            - {Name: DB, ValueFrom: "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-biFkwk"}
            - {Name: API, ValueFrom: "arn:aws:secretsmanager:us-east-1:123456789012:secret:api-pSpkQd"}
