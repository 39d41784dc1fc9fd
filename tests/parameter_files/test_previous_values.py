"""A parameter with UsePreviousValue keeps the stack's value, whichever command deploys it."""

import json

from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest, write_template


def test_update_stack_keeps_it_and_deploy_is_not_given_it(project, ministack):
    ministack.put("/host", "one")
    write_template(project, "app.yaml", "Host", "Count: {Type: Number, Default: 1}")
    project.write("own.json", '[{"ParameterKey": "Count", "UsePreviousValue": true}]')
    write_manifest(project, "Host: /host", "stacks:\n  app: {template: app.yaml, parameter_file: own.json}")
    project.run("generate-params", "--env", "dev", "--set", "Count=20")
    deploy_stack(ministack, project, "app", "dev")

    ministack.put("/host", "two")
    project.run("generate-params", "--env", "dev")
    deploy_stack(ministack, project, "app", "dev")
    (stack,) = ministack.client("cloudformation").describe_stacks(StackName="app-dev")["Stacks"]
    held = {each["ParameterKey"]: each["ParameterValue"] for each in stack["Parameters"]}
    assert held == {"Host": "two", "Count": "20"}
    project.run("status", "--env", "dev")

    project.run("generate-params", "--env", "dev", "--format", "deploy")
    assert json.loads(project.read("build/dev/us-east-1/app/params.json")) == ["Host=two"]
