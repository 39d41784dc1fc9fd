Resources:
  Vpc: {Type: AWS::SSM::Parameter, Properties: {Name: /net/vpc, Type: String, Value: vpc-1}}
  Subnet: {Type: AWS::SSM::Parameter, Properties: {Name: /net/subnet, Type: String, Value: subnet-1}}
Outputs:
  Zone: {Value: Z1}
