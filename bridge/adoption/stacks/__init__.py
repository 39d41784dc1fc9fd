"""The CloudFormation stacks of a repository."""
