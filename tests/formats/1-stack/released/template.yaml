Transform: AWS::Serverless-2016-10-31
Parameters:
  Engine: {Type: String}
  Ips: {Type: CommaDelimitedList}
  Debug: {Type: String, Default: Yes}
  Typed: {Type: "String"}
Conditions:
  IsNew: !Equals [!Ref Engine, 3.10]
  IsLoud: !Equals [!Ref Debug, "Yes"]
Resources:
  Worker:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: s3://code/worker.zip
      Events:
        Jobs: {Type: SQS, Properties: {Queue: "{{resolve:ssm:/app/queue:2}}"}}
      Environment:
        Variables:
          HOST: "{{resolve:ssm:/app/host:2}}"
          IMAGE: "{{resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64:208}}"
          RUNTIME: !If [IsNew, "{{resolve:ssm:/app/new:2}}", "{{resolve:ssm:/app/old}}"]
          LEVEL: !If [IsLoud, "{{resolve:ssm:/app/loud:2}}", "{{resolve:ssm:/app/quiet}}"]
          SHARD: !Sub ["{{resolve:ssm:/app/${n}:2}}", {n: 007}]
          FIRST: !Select [0, !Split [",", "a,b"]]
