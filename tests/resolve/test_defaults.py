"""A key's `default` stands in for an output or an export that does not exist, and for nothing else."""

import json

from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest
from tests.support.wire import failure

KEYS = """
    Out: {stack_output: net-prod.Vpc, default: none}
    Exported: {export: vpc, default: [a, '${env}']}
    ApiToken: {terraform_output: vpc, state: infra.tfstate, default: none}
"""
NET = """
Resources: {Topic: {Type: AWS::SNS::Topic}}
Outputs: {Vpc: {Value: vpc-1, Export: {Name: vpc}}}
"""


def values(project, env):
    found = project.external(env=env, keys="*")
    return [found[key] for key in ("Out", "Exported", "ApiToken")]


def test_a_default_stands_in_until_a_published_value_exists(project, aws):
    project.write("net.yaml", NET)
    write_manifest(project, KEYS, "stacks: {net: {template: net.yaml}}\nterraform: {app: {dir: ., keys: ['*']}}")
    project.run("lock", "--env", "prod")
    for env in ("dev", "prod"):
        assert values(project, env) == ["none", f"a,{env}", "none"]
    assert project.external(env="prod", keys="Out", frozen="true")["_warnings"] == (
        "Out takes its default in prod/us-east-1: the output net-prod.Vpc did not exist when it was locked"
    )
    deploy_stack(aws, project, "net", "prod", template=NET, parameters=[])
    assert values(project, "prod") == ["vpc-1", "vpc-1", "none"]


def test_a_default_stands_in_for_no_other_failure(project, aws, wire):
    write_manifest(project, KEYS)
    project.write("infra.tfstate", json.dumps({"version": 4, "outputs": {"vpc": {"value": "x", "sensitive": True}}}))
    assert "is sensitive" in project.external(env="dev", keys="ApiToken", expect=2).stderr
    project.write("infra.tfstate", "{")
    assert "is not a Terraform state" in project.external(env="dev", keys="ApiToken", expect=2).stderr

    busy = "<StackId>i</StackId><StackName>net-prod</StackName><StackStatus>UPDATE_IN_PROGRESS</StackStatus>"
    stacks = f"<DescribeStacksResult><Stacks><member>{busy}</member></Stacks></DescribeStacksResult>"
    wire.intercept = lambda call: (200, f"<R>{stacks}</R>") if call.action == "DescribeStacks" else None
    assert "its outputs cannot be trusted" in project.external(env="dev", keys="Out", expect=2).stderr
    wire.intercept = lambda call: failure("AccessDenied", status=403) if call.action == "ListExports" else None
    assert "ListExports" in project.external(env="dev", keys="Exported", expect=2).stderr
