"""The role that cfn/reader-role.yaml describes. Neither emulator can deploy its AWS::IAM::RolePolicy resources."""

import json

import yaml

from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.parsing.template import read_template
from tests.support.environment import REPOSITORY

TEMPLATE = REPOSITORY / "cfn/reader-role.yaml"
ACCOUNT, OTHER = "123456789012", "210987654321"
GITHUB = "token.actions.githubusercontent.com"
REQUIRED = {"ParameterPrefix": "/shop", "SecretPrefix": "shop/"}
OIDC = {
    "OidcProviderArn": f"arn:aws:iam::{ACCOUNT}:oidc-provider/{GITHUB}",
    "OidcSubjects": "repo:shop/infra:ref:refs/heads/main,repo:shop/infra:pull_request",
}
EVERYTHING = OIDC | {
    "TrustedPrincipal": f"arn:aws:iam::{ACCOUNT}:role/ci,eu,arn:aws:iam::{ACCOUNT}:role/deploy",
    "OidcAudience": "shop",
    "StackPrefix": "shop-",
    "SharedParameters": f"arn:aws:ssm:*:{OTHER}:parameter/ami/*,arn:aws:ssm:eu-west-1:{OTHER}:parameter/vpc",
    "SharedSecrets": f"arn:aws:secretsmanager:*:{OTHER}:secret:shared/*",
    "AssumableRoles": f"arn:aws:iam::{OTHER}:role/reader,arn:aws:iam::{OTHER}:role/state",
    "StateBucket": "shop-states",
    "StateKeyArn": f"arn:aws:kms:us-east-1:{ACCOUNT}:key/1234",
    "StateLockTable": "locks",
    "ReadUserData": "true",
}


def template_role(given):
    """The statements of its trust policy, and those of its other policies."""
    declared = yaml.load(TEMPLATE.read_text(), yaml.BaseLoader)
    defaults = {name: each["Default"] for name, each in declared["Parameters"].items() if "Default" in each}
    evaluator = Evaluator(read_template(TEMPLATE), defaults | REQUIRED | given, region="us-east-1", account=ACCOUNT)
    policies = [each["PolicyDocument"] for each in evaluator.property("Reader", "Policies")]
    policies += filter(None, (evaluator.property(name, "PolicyDocument") for name in declared["Resources"]))
    trust = json.loads(evaluator.property("Reader", "AssumeRolePolicyDocument"))["Statement"]
    return trust, [statement for policy in policies for statement in policy["Statement"]]


def listed(value):
    return [value] if isinstance(value, str) else value
