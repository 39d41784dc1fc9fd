Transform: AWS::Serverless-2016-10-31
Parameters:
  Engine: {Type: String}
  Ips: {Type: CommaDelimitedList}
  Debug: {Type: String, Default: Yes}
  Typed: {Type: "AWS::SSM::Parameter::Value<String>", Default: /app/typed}
Conditions:
  IsNew: !Equals [!Ref Engine, 3.10]
  IsLoud: !Equals [!Ref Debug, "Yes"]
Resources:
  Worker:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: s3://code/worker.zip
      Events:
        Jobs: {Type: SQS, Properties: {Queue: "{{resolve:ssm:/app/queue}}"}}
      Environment:
        Variables:
          HOST: "{{resolve:ssm:/app/host}}"
          IMAGE: "{{resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64}}"
          RUNTIME: !If [IsNew, "{{resolve:ssm:/app/new}}", "{{resolve:ssm:/app/old}}"]
          LEVEL: !If [IsLoud, "{{resolve:ssm:/app/loud}}", "{{resolve:ssm:/app/quiet}}"]
          SHARD: !Sub ["{{resolve:ssm:/app/${n}}}", {n: 007}]
          FIRST: !Select [0, !Split [",", "{{resolve:ssm:/app/ips}}"]]
