Resources:
  Web:
    Type: AWS::ECS::TaskDefinition
    Properties:
      ContainerDefinitions:
        - Name: app
          Image: app
          Secrets:
            - {Name: HOST, ValueFrom: /app/host}
