"""`init` on a repository whose stacks and roots publish values for each other, before any is deployed."""

import json
import re

FILES = {
    "cfn/net.yaml": """
        Resources:
          Vpc: {Type: AWS::SSM::Parameter, Properties: {Name: /prod/vpc, Type: String, Value: vpc-1}}
        Outputs:
          Zone: {Value: z, Export: {Name: zone}}
        """,
    "cfn/app.yaml": """
        Parameters:
          Vpc: {Type: "AWS::SSM::Parameter::Value<String>", Default: /prod/vpc}
        Resources:
          Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: '{{resolve:ssm:/prod/queue}}'}}
        """,
    "queues/main.tf": """
        data "aws_cloudformation_export" "zone" { name = "zone" }
        resource "aws_ssm_parameter" "queue" {
          name  = "/prod/queue"
          type  = "String"
          value = data.aws_cloudformation_export.zone.value
        }
        data "aws_ssm_parameter" "own" {
          name       = "/prod/queue"
          depends_on = [aws_ssm_parameter.queue]
        }
        output "url" { value = data.aws_ssm_parameter.own.insecure_value }
        """,
    "workers/main.tf": """
        data "terraform_remote_state" "queues" {
          backend = "local"
          config  = { path = "../queues/terraform.tfstate" }
        }
        output "url" { value = data.terraform_remote_state.queues.outputs.url }
        """,
}


def test_the_manifest_locks_in_an_empty_account(project, aws):
    for name, text in FILES.items():
        project.write(name, text)
    said = project.run("init", "--env", "prod", "--region", "us-east-1").stdout
    assert "0 different" in project.run("init", "--verify").stdout
    lock, generate = re.findall(r"(?m)^parambridge (?:lock|generate-params) .*", said)
    project.paste(lock)
    entries = json.loads(project.read("locks/prod.us-east-1.json"))["entries"]
    assert {address.partition("?")[0]: entry["publisher"] for address, entry in entries.items()} == {
        "ssm:/prod/vpc": "stack net",
        "export:zone": "stack net",
        "ssm:/prod/queue": "root queues",
        "terraform_output:url": "root queues",
    }
    stopped = project.paste(generate, expect=2).stderr
    assert "deploy stack net first" in stopped and "deploy root queues first" in stopped
    project.run("generate-params", "--env", "prod", "--stack", "net")
