import json
import shutil

import pytest

from bridge.document import parse_document
from bridge.terraform.external import as_sent, rewritten_numbers
from tests.support.manifests import write_manifest
from tests.support.terraform import AWS_PROVIDER, MODULES, Terraform

TEMPLATE = """\
Parameters:
  DbHost: {Type: String}
  Build: {Type: String, Default: none}
Resources:
  Seen:
    Type: AWS::SSM::Parameter
    Properties:
      Name: /seen
      Type: String
      Value: !Sub "${DbHost} ${Build} {{resolve:ssm:/app/banner}}"
Outputs:
  Host:
    Value: !Ref DbHost
"""
ROOT = """
variable "build" {
  default   = "hush-1"
  sensitive = true
}

resource "terraform_data" "build" {
  triggers_replace = var.build
}

module "app" {
  source       = "./stack"
  env          = "prod"
  stack        = "app"
  parameters   = { Build = var.build }
  capabilities = ["CAPABILITY_IAM"]
  tags         = { team = "shop" }
  depends_on   = [terraform_data.build]
}

output "stack" {
  value = { id = module.app.id, name = module.app.name, outputs = module.app.outputs }
}
"""


@pytest.fixture
def root(project):
    shutil.copytree(MODULES / "stack", project.folder / "stack")
    return Terraform(project.folder)


def seen(emulator):
    return emulator.client("ssm").get_parameter(Name="/seen")["Parameter"]["Value"]


def is_empty(terraform):
    """Of changes, and of warnings such as one of a deprecated attribute."""
    plan = terraform.plan().stdout
    assert "Warning" not in plan, plan
    return "No changes." in plan


@pytest.mark.long
def test_a_locked_stack_stays_put_until_update_and_is_never_replaced_unasked(project, root, ministack):
    ministack.put("/app/host", "db-1")
    ministack.put("/app/banner", "hello")
    write_manifest(project, "DbHost: /app/host", "stacks:\n  app: {template: app.yaml}")
    project.write("app.yaml", TEMPLATE.replace("\n", "\r\n").encode("utf-8-sig"))
    project.write("main.tf", AWS_PROVIDER + ROOT)
    project.run("lock", "--env", "prod")
    created = root.init().apply().stdout
    stack = root.outputs()["stack"]
    assert (stack["name"], stack["outputs"], seen(ministack)) == ("app-prod", {"Host": "db-1"}, "db-1 hush-1 hello")

    ministack.put("/app/host", "db-2")
    ministack.put("/app/banner", "goodbye")
    assert is_empty(root)

    project.run("update", "--env", "prod")
    shown = root.apply().stdout
    assert '"DbHost" = "db-1" -> "db-2"' in shown
    assert "{{resolve:ssm:/app/banner:1}}" in shown and "{{resolve:ssm:/app/banner:2}}" in shown
    assert "0 added, 1 changed, 0 destroyed" in shown
    assert (root.outputs()["stack"]["id"], seen(ministack)) == (stack["id"], "db-2 hush-1 goodbye")
    assert is_empty(root)

    waiting = root.plan("-var=build=hush-2").stdout
    assert "data.external.this will be read during apply" in waiting
    assert "aws_cloudformation_stack.this will be updated in-place" in waiting
    assert "hush" not in created + shown + waiting

    project.replace("params.yaml", "template: app.yaml", "template: app.yaml, name: renamed")
    refused = " ".join(root.plan(expect=1).stderr.split())
    assert "The manifest names the stack renamed, but Terraform manages app-prod." in refused
    replaced = root.plan("-replace=module.app.aws_cloudformation_stack.this").stdout
    assert '"app-prod" -> "renamed"' in replaced


@pytest.mark.extended
@pytest.mark.long
def test_a_live_json_stack_under_provider_5(project, root, ministack):
    ministack.put("/app/host", "db-1")
    ministack.put("/app/banner", "hello")
    value = {"Fn::Sub": "<${DbHost}> {{resolve:ssm:/app/banner}}"}
    template = {
        "Resources": {
            "Seen": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "/seen", "Type": "String", "Value": value}}
        },
        "Parameters": {"DbHost": {"Type": "String"}},
    }
    write_manifest(project, "DbHost: /app/host", "stacks:\n  app: {template: app.json}")
    project.write("app.json", json.dumps(template, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"))
    project.write("main.tf", AWS_PROVIDER + 'module "app" {\nsource = "./stack"\nenv = "dev"\nstack = "app"\n}\n')
    root.init(providers="terraform-aws5").apply()
    assert seen(ministack) == "<db-1> hello"
    assert is_empty(root)

    ministack.put("/app/banner", "goodbye")
    project.replace("app.json", '"DbHost": {', '"DbHost": {"NoEcho": true,')
    assert "{{resolve:ssm:/app/banner:2}}" in root.apply().stdout
    assert seen(ministack) == "<db-1> goodbye"
    never_empty = " ".join(root.plan().stdout.split())
    assert '"DbHost" = "****" -> "db-1"' in never_empty
    assert "DbHost of stack app is NoEcho and reads back as ****" in never_empty

    project.replace(
        "params.yaml", "dev: {regions: [us-east-1]}", 'dev: {regions: [us-east-1], account: "210987654321"}'
    )
    refused = " ".join(root.plan(expect=1).stderr.split())
    assert "Terraform is in account 000000000000, but dev is account 210987654321" in refused


def test_the_provider_rewrites_json_as_the_query_expects(project, ministack):
    numbers = [
        "0",
        "-0",
        "7",
        "-12",
        "100",
        "0.5",
        "5.10",
        "8.0",
        "1e3",
        "1E-2",
        "0.000001",
        "0.0000001",
        "9007199254740993",
        "123456789012",
    ]
    numbers += ["1" + "0" * 20, "1" + "0" * 21, "0.1234567890123456789", "true", "null"]
    path = project.write("numbers.json", f'{{"Numbers": [{", ".join(numbers)}]}}')
    text = project.write("text.json", r'{ "Text": "<a> & \u00e9 \/ \u2028 \n \"b\"" }').read_text()
    stacks = """
    resource "aws_cloudformation_stack" "each" {
      for_each      = toset(["numbers", "text"])
      name          = each.key
      template_body = file("${each.key}.json")
    }
    """
    project.write("main.tf", AWS_PROVIDER + stacks)
    terraform = Terraform(project.folder).init()
    terraform.plan("-out=plan")
    changes = terraform.run("show", "-json", "plan").json["resource_changes"]
    sent = {each["index"]: each["change"]["after"]["template_body"] for each in changes}

    arrived = sent["numbers"].removeprefix('{"Numbers":[').removesuffix("]}").split(",")
    changed = [written for written, read in zip(numbers, arrived, strict=True) if written != read]
    assert "5.10" in changed
    assert [each.text for each in rewritten_numbers(parse_document(path.read_text(), path))] == changed
    assert as_sent(text, is_json=True) == sent["text"]
