"""A mixed repository is adopted through the installed command, and both tools get what they got before."""

import json

import pytest

from bridge.parameter_files.formats import render_parameters
from tests.support.terraform import AWS_PROVIDER, Terraform

ENVS = ("dev", "prod")
APP = """
    Parameters:
      Environment: {Type: String}
      DbHost: {Type: "AWS::SSM::Parameter::Value<String>"}
      Size: {Type: String, Default: t3.micro}
      Zones: {Type: CommaDelimitedList}
      Motto: {Type: String}
    Resources:
      Topic:
        Type: AWS::SNS::Topic
        Properties:
          DisplayName: !Sub "{{resolve:ssm:/shop/${Environment}/banner}}"
      Queues:
        Type: AWS::CloudFormation::Stack
        Properties: {TemplateURL: parts/queues.yaml}
"""
SIZED = "Parameters:\n  Size: {Type: String}\nResources:\n  Queue: {Type: AWS::SQS::Queue}\n"
LOOKUPS = """
    data "aws_ssm_parameter" "database" { name = "${local.prefix}/db/host" }
    data "aws_ssm_parameter" "banner" {
      count = 1
      name  = format("%s/banner", local.prefix)
    }
    data "aws_ssm_parameters_by_path" "flags" { path = "${local.prefix}/flags" }
    data "aws_secretsmanager_secret" "api" { name = "shop/${var.environment}/api" }
    data "aws_secretsmanager_secret_version" "api" { secret_id = data.aws_secretsmanager_secret.api.id }
    data "aws_cloudformation_stack" "dns" { name = "dns-${var.environment}" }
    data "aws_cloudformation_export" "zone" { name = "${var.environment}-zone" }
    data "terraform_remote_state" "base" {
      backend = "local"
      config  = { path = "../base.tfstate" }
    }
"""
USES = """
    variable "environment" {}
    locals {
      prefix = "/shop/${var.environment}"
    }
    output "all" {
      sensitive = true
      value = [
        data.aws_ssm_parameter.database.value, data.aws_ssm_parameter.database.version,
        data.aws_ssm_parameter.banner[0].arn, data.aws_ssm_parameter.banner[0].name,
        one(data.aws_ssm_parameter.banner[*].value), data.aws_ssm_parameter.banner.*.version,
        length(data.terraform_remote_state.base.outputs.zones),
        zipmap(data.aws_ssm_parameters_by_path.flags.names, data.aws_ssm_parameters_by_path.flags.values),
        data.aws_secretsmanager_secret.api.id, data.aws_secretsmanager_secret_version.api.version_id,
        data.aws_cloudformation_stack.dns.outputs["ZoneName"], data.aws_cloudformation_export.zone.value,
        data.terraform_remote_state.base.outputs.subnets[1], data.terraform_remote_state.base.outputs.tags["team"],
      ]
    }
"""


def old_parameters(env):
    hard = 'a b "c" d=e,f\\g café ${x}\n'
    app = {"Environment": env, "DbHost": f"/shop/{env}/db/host", "Zones": "a,b", "Motto": hard}
    return {
        "app": ("cli", f"cfn/params/app-{env}.json", app | {"Size": {"dev": "t3.small", "prod": "m5.large"}[env]}),
        "jobs": ("deploy", f"cfn/params/{env}/jobs.json", {"Size": "012"}),
        "mail": ("codepipeline", f"cfn/mail.{env}.json", {"Size": {"dev": "", "prod": "no"}[env]}),
        "api": ("sam", f"api/{env}.sam.yaml", {"Size": f"'{env}'"}),
    }


@pytest.fixture
def estate(project):
    project.write("cfn/app.yaml", APP)
    project.write("cfn/parts/queues.yaml", "Resources:\n  Queue: {Type: AWS::SQS::Queue}\n")
    for name in ("cfn/jobs.yaml", "cfn/mail.yaml", "api/template.yaml"):
        project.write(name, SIZED)
    for env in ENVS:
        for format, name, parameters in old_parameters(env).values():
            project.write(name, render_parameters(parameters, format))
        project.write(f"terraform/web/{env}.tfvars", f'environment = "{env}"\n')
    for name, code in {"lookups": LOOKUPS, "main": USES, "provider": AWS_PROVIDER}.items():
        project.write(f"terraform/web/{name}.tf", code)
    outputs = {
        "subnets": {"value": ["s-1", "s-2"], "type": ["list", "string"]},
        "zones": {"value": ["a", "b", "c"], "type": ["list", "string"]},
        "tags": {"value": {"team": "shop"}, "type": ["map", "string"]},
    }
    state = {"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "a", "outputs": outputs}
    project.write("terraform/base.tfstate", json.dumps(state))
    return project


@pytest.fixture
def seeded(aws):
    for env in ENVS:
        aws.put(f"/shop/{env}/db/host", "old", f"{env}.db")
        for name in ("banner", "flags/dark-mode", "flags/beta"):
            aws.put(f"/shop/{env}/{name}", f"{name} of {env}")
        aws.put_secret(f"shop/{env}/api", "hunter2")
        outputs = {"ZoneName": {"Value": f"{env}.example"}, "Id": {"Value": "Z1", "Export": {"Name": f"{env}-zone"}}}
        body = json.dumps({"Resources": {"T": {"Type": "AWS::SNS::Topic"}}, "Outputs": outputs})
        aws.client("cloudformation").create_stack(StackName=f"dns-{env}", TemplateBody=body)


def test_the_generated_parameters_equal_the_old_files(estate, seeded):
    before = estate.files()
    report = estate.run("init", "--format", "json").json
    assert estate.files() == before | {"params.yaml": estate.read("params.yaml").encode()}
    assert (report["lookups"]["found"], report["lookups"]["converted"]) == (8, 8)
    assert [each for each in report["left"] if each["file"]] == []
    assert [(each["key"], [one["name"] for one in each["readers"]]) for each in report["shared"]] == [
        ("DbHost", ["app", "web"]),
        ("Banner", ["app", "web"]),
    ]

    estate.run("lock", "--all")
    estate.run("generate-params", "--all", "--format", "cli")
    for env in ENVS:
        assert {path.name for path in (estate.folder / f"build/{env}/us-east-1").glob("[!.]*")} == {
            *old_parameters(env)
        }
        for stack, (_, _, parameters) in old_parameters(env).items():
            # In a locked environment the copy takes the locked value of a typed parameter, and not its name.
            locked = {"DbHost": "prod.db"} if (env, stack) == ("prod", "app") else {}
            assert estate.parameters(stack, env) == parameters | locked


def test_terraform_gets_the_same_values_from_the_printed_block_and_expressions(estate, seeded):
    terraform = Terraform(estate.folder / "terraform/web").init()
    terraform.apply("-var-file=prod.tfvars")
    before = terraform.outputs()

    report = estate.run("init", "--format", "json").json
    [root] = report["roots"]
    estate.paste(report["modules_command"])
    assert estate.run("init", "--force", "--format", "json").json == report  # our own files are not read
    block = root["module_block"]
    plain = '\noutput "plain" { value = data.external.params.result["DbHost"] }\n'
    estate.write("terraform/web/lookups.tf", f"{block}\n{root['external_block']}{plain}")
    for row in root["replacements"]:
        estate.replace(row["file"], row["old"], row["new"])
    estate.run("lock", "--all")
    terraform.init().apply("-var-file=prod.tfvars")
    assert terraform.outputs() == before | {"plain": "prod.db"}
    assert before["all"][:2] == ["prod.db", 2]


def test_a_manifest_is_replaced_only_by_force(estate):
    estate.write("params.yaml", "mine")
    assert estate.run("init", expect=2).stderr == (
        "error: params.yaml: there is a manifest already\n  fix: compare with --stdout, or replace it with --force\n"
    )
    printed = estate.run("init", "--stdout")
    assert estate.read("params.yaml") == "mine"
    assert printed.stderr.startswith("Wrote nothing")
    assert estate.run("init", "--force", "--format", "markdown").stdout.startswith("## Wrote params.yaml")
    assert estate.read("params.yaml") == printed.stdout


def test_every_bad_argument_is_refused_at_once(project):
    assert project.run("init", "gone", "--env", "dev,prod", "--region", "europe", expect=2).stderr == (
        "error: gone is not a folder\n  fix: name the folder that holds your code\n"
        "error: 'dev,prod' cannot name an environment\n  fix: use letters, digits, - and _, and repeat --env for more\n"
        "error: 'europe' is not a region\n  fix: write it like us-east-1, and repeat --region for more\n"
    )
    assert project.run("init", expect=2).stderr == (
        "error: found no CloudFormation template and no Terraform code in .\n  fix: name the folder that holds them\n"
    )
    assert project.files() == {}


def test_locks_and_snapshots_are_not_taken_for_the_users_files(project, aws):
    aws.put("/size", "from AWS")
    project.write("template.yaml", "Parameters: {Size: {Type: String}}\nResources: {T: {Type: AWS::SNS::Topic}}\n")
    project.write(
        "samconfig.toml",
        '[prod.deploy.parameters]\nstack_name = "a"\nregion = "us-east-1"\nparameter_overrides = "Size=large"\n',
    )
    before = project.run("init", "--stdout")
    project.write(
        "params.yaml",
        """version: 1
environments:
  prod: {regions: [us-east-1], locked: true}
parameters:
  Size: /size
stacks:
  main: {template: template.yaml, parameter_file: samconfig.toml}
terraform:
  net: {dir: ., snapshot: values/prod.json}
""",
    )
    different = project.run("init", "--verify", expect=1)
    project.run("lock", "--all")
    assert {"locks/prod.us-east-1.json", "values/prod.json"} <= set(project.files())
    assert project.run("init", "--verify", expect=1) == different
    assert project.run("init", "--stdout") == before
