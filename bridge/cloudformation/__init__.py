"""Parse, evaluate, bind and pin CloudFormation templates."""
