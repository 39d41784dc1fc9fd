"""The CDK's weak references between stacks, which are calls of Fn::GetStackOutput."""

import json

import pytest

from tests.cdk.test_several_places import TOPIC, configure, write_assembly
from tests.support.cdk import synthesize
from tests.support.deploying import deploy_stack


def reading(stack, region="us-east-1"):
    output = {"Fn::GetStackOutput": {"StackName": stack, "Region": region, "OutputName": "Name"}}
    return {"Topic": {"Type": "AWS::SNS::Topic", "Properties": {"DisplayName": output}}}


@pytest.mark.parametrize(("stack", "is_own"), [("shop-data", True), ("theirs", False)])
def test_only_a_stack_outside_the_app_gets_a_warning_and_floats(project, aws, stack, is_own):
    data = {"properties": {"stackName": "shop-data"}, "Outputs": {"Name": {"Value": "orders"}}}
    write_assembly(project, {"Data": data, "Api": {"Resources": reading(stack)}})
    configure(project)
    warned = project.run("generate-params", "--env", "dev").stderr
    assert (f"Fn::GetStackOutput {stack}.Name" in warned) != is_own
    for name in ("shop-data", "theirs"):
        template = json.dumps({"Resources": TOPIC, "Outputs": data["Outputs"]})
        deploy_stack(aws, project, "web", "dev", name=name, template=template, parameters=[])
    template = project.read("build/dev/us-east-1/web/cdk.out/Api.template.json")
    deploy_stack(aws, project, "web", "dev", name="Api", template=template, parameters=[])
    assert ("floating" in project.run("status", "--env", "dev", "--strict", expect=int(not is_own)).stdout) != is_own


def test_nor_does_a_published_function_that_reads_another_region_of_the_app(project, store):
    output = reading("Data", "eu-west-1")["Topic"]["Properties"]["DisplayName"]
    properties = {"Environment": {"Variables": {"TABLE": output, "HOST": "{{resolve:ssm:/host}}"}}}
    resources = {
        "Handler": {"Type": "AWS::Lambda::Function", "Properties": properties},
        "Version": {"Type": "AWS::Lambda::Version", "Properties": {"FunctionName": {"Ref": "Handler"}}},
    }
    write_assembly(
        project, {"Data": {"environment": "aws://unknown-account/eu-west-1"}, "Api": {"Resources": resources}}
    )
    configure(project, select=["Api"])
    assert "GetStackOutput" not in project.run("generate-params", "--env", "dev").stderr
    project.replace("cdk.out/Api.template.json", '"Data"', '"theirs"')
    assert "Fn::GetStackOutput theirs.Name" in project.run("generate-params", "--env", "dev").stderr


WEAK_APP = """
const cdk = require("aws-cdk-lib");
const app = new cdk.App({context: {"@aws-cdk/core:defaultCrossStackReferences": "weak"}});
const stage = new cdk.Stage(app, "Shop");
const topic = (stack, properties) => new cdk.CfnResource(stack, "Topic", {type: "AWS::SNS::Topic", properties});
const data = topic(new cdk.Stack(stage, "Data"));
const api = new cdk.Stack(stage, "Api");
topic(api, {DisplayName: data.ref});
topic(new cdk.NestedStack(api, "Inner"), {DisplayName: data.ref});
"""


def test_the_weak_references_that_the_cdk_writes_give_an_order_and_no_warning(project, store):
    project.write("app.js", WEAK_APP)
    synthesize(project)
    assert any("Fn::GetStackOutput" in path.read_text() for path in project.folder.glob("cdk.out/*/*.template.json"))
    configure(project)
    assert "warning" not in project.run("generate-params", "--env", "dev").stderr
    graph = project.run("graph", "--env", "dev")
    assert graph.stdout.index("Shop/Data") < graph.stdout.index("Shop/Api") and "warning" not in graph.stderr
