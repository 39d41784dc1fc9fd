"""A root is edited as the report says, and Terraform itself then gives what it gave before."""

import json
import re

import pytest

from tests.support.project import execute
from tests.support.terraform import AWS_PROVIDER, Terraform, provider_mirror, put_programs_on_path


def write_lookups(project, folder, code):
    """Each block gets a file of its own, so that `follow` can edit or delete it."""
    for number, block in enumerate(re.split(r"\n\s*(?=(?:data|ephemeral) \")", code.strip())):
        project.write(f"{folder}/lookup{number}.tf", block + "\n")


def follow(project, *options):
    """Runs init, and makes every edit of its report."""
    report = project.run("init", "--format", "json", *options).json
    for root in (root for root in report["roots"] if root["keys"]):
        project.paste(root["modules_command"])
        project.write(f"{root['dir']}/parambridge.tf", root["module_block"].encode())
        for row in sorted((row for row in root["replacements"] if row["new"]), key=lambda row: -len(row["old"])):
            lines = project.read(row["file"]).split("\n")
            lines[row["line"] - 1] = lines[row["line"] - 1].replace(row["old"], row["new"])
            project.write(row["file"], "\n".join(lines).encode())
        for pin in root["pins"]:
            kept = re.sub(rf"\n\s*{pin['argument']} = .*", "", project.read(pin["file"])).rstrip().removesuffix("}")
            project.write(pin["file"], f"{kept}\n{pin['argument']} = {pin['value']}\n}}\n".encode())
        for deletion in root["deletions"]:
            (project.folder / deletion["file"]).unlink()
        for unit, text in root["unit_inputs"].items():
            project.replace(f"{unit}/terragrunt.hcl", "inputs = {", f"inputs = {{\n{text}")
    return report


LOOKUPS = """
    data "aws_ssm_parameter" "team" {
      for_each = toset(local.teams[local.tier])
      name = "/${local.tier}/teams/${each.key}"
    }
    data "aws_ssm_parameter" "debug" {
      count = local.tier == "dev" ? 1 : 0
      name = "/debug"
      depends_on = [aws_sns_topic.alerts]
    }
    data "aws_ssm_parameter" "token" {
      count = 1
      name = "/${local.tier}/token"
    }
    data "aws_ssm_parameters_by_path" "flags" {
      path = "/${local.tier}/flags"
    }
    data "aws_secretsmanager_secret" "db" {
      name = "${terraform.workspace}/db"
    }
    data "aws_secretsmanager_secret_version" "db" {
      secret_id = data.aws_secretsmanager_secret.db.id
    }
    data "terraform_remote_state" "base" {
      backend = "local"
      config = { path = "../base.tfstate" }
    }
"""
USES = """
    locals {
      tier  = trimprefix(terraform.workspace, "shop-")
      teams = { dev = ["red"], prod = ["red", "blue"] }
    }
    resource "aws_sns_topic" "alerts" { name = terraform.workspace }
    output "all" {
      sensitive = true
      value = {
        red      = data.aws_ssm_parameter.team["red"].value
        each     = [for name in local.teams[local.tier] : data.aws_ssm_parameter.team[name].version]
        whole    = { for name, team in data.aws_ssm_parameter.team : name => "${team.name}=${team.value}" }
        count    = length(data.aws_ssm_parameter.debug)
        splat    = data.aws_ssm_parameter.debug[*].value
        branch   = local.tier == "dev" ? data.aws_ssm_parameter.debug[0].value : "off"
        token    = try(data.aws_ssm_parameter.token[0].value, "fallback")
        flags    = zipmap(data.aws_ssm_parameters_by_path.flags.names, data.aws_ssm_parameters_by_path.flags.values)
        password = data.aws_secretsmanager_secret_version.db.secret_string
        vpc      = data.terraform_remote_state.base.outputs.vpc
        optional = try(data.terraform_remote_state.base.outputs.absent, null)
      }
    }
"""


def test_workspaces_instances_and_secrets(project, aws):
    write_lookups(project, "web", LOOKUPS)
    project.write("web/main.tf", USES)
    project.write("web/provider.tf", AWS_PROVIDER)
    state = {"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "a"}
    project.write("base.tfstate", json.dumps(state | {"outputs": {"vpc": {"value": "vpc-1", "type": "string"}}}))
    ssm = aws.client("ssm")
    aws.put("/debug", "loud")
    for tier in ("dev", "prod"):
        # These sort in another order as keys than as names, and the last is no child of the path.
        for name in ("teams/red", "teams/blue", "flags/a-z", "flags/aB", "flags/B", "flags/deep/er"):
            aws.put(f"/{tier}/{name}", f"{name} of {tier}")
        ssm.put_parameter(Name=f"/{tier}/token", Value=f"token of {tier}", Type="SecureString")
        aws.put_secret(f"shop-{tier}/db", f"password of {tier}")
    terraform = Terraform(project.folder / "web").init()

    def applied(workspace):
        terraform.apply(env={"TF_WORKSPACE": workspace})
        return terraform.outputs(f"terraform.tfstate.d/{workspace}/terraform.tfstate")["all"]

    before = {workspace: applied(workspace) for workspace in ("shop-dev", "shop-prod")}
    assert (before["shop-prod"]["token"], before["shop-prod"]["splat"]) == ("token of prod", [])

    report = follow(project)
    assert (list(report["environments"]), report["lookups"]["converted"], report["left"]) == (list(before), 7, [])
    project.run("lock", "--all")
    aws.put("/prod/teams/red", "moved")
    aws.put_secret("shop-prod/db", "moved")
    project.run("update", "Db", "--env", "shop-prod", "--hold")
    ssm.put_parameter(Name="/prod/token", Value="moved", Type="SecureString", Overwrite=True)
    terraform.init()
    assert {workspace: applied(workspace) for workspace in before} == before
    lock = project.read("locks/shop-prod.us-east-1.json")
    assert "password of" not in lock and "flags/aB" in lock and "flags/deep" not in lock
    status = project.run("status", "--env", "shop-dev", "--strict").stdout
    assert "9 values (9 ok); 1 of 1 stacks and roots checked" in status


def test_a_secret_for_a_write_only_argument_leaves_the_state(project, aws):
    write_lookups(
        project,
        "web",
        """
        data "aws_secretsmanager_secret_version" "db" { secret_id = "db" }
        ephemeral "aws_secretsmanager_secret_version" "api" {
          for_each = toset(["api"])
          secret_id = each.key
        }
        """,
    )
    resource = 'resource "aws_ssm_parameter" "{0}" {{\nname = "/{0}"\ntype = "SecureString"\n{1}\n}}\n'.format
    project.write(
        "web/main.tf",
        AWS_PROVIDER
        + 'locals {\n  password = jsondecode(data.aws_secretsmanager_secret_version.db.secret_string)["pw"]\n}\n'
        + resource("db", "value_wo = local.password\nvalue_wo_version = 1")
        + resource(
            "api",
            'value_wo = ephemeral.aws_secretsmanager_secret_version.api["api"].secret_string\nvalue_wo_version = 1',
        ),
    )
    aws.put_secret("db", '{"pw": "locked-db"}')
    aws.put_secret("api", "locked-api")
    [root] = follow(project, "--env", "prod")["roots"]
    assert (root["pins"], len(root["deletions"])) == ([], 2)
    project.run("lock", "--all")
    aws.put_secret("db", '{"pw": "moved"}')
    project.run("update", "Db", "--env", "prod", "--hold")
    Terraform(project.folder / "web").init().apply("-var=parambridge_env=prod")
    written = aws.client("ssm").get_parameters(Names=["/api", "/db"], WithDecryption=True)["Parameters"]
    assert sorted(each["Value"] for each in written) == ["locked-api", "locked-db"]
    assert "locked-" not in project.read("web/terraform.tfstate")


def test_a_provider_that_needs_a_look_up_makes_no_cycle(project, aws):
    def provider(settings):
        return AWS_PROVIDER.replace("{\n", "{\n" + settings + "\n", 1)

    role = 'assume_role {{\nrole_arn = "arn:aws:iam::${{{}}}:role/{}"\n}}'.format
    write_lookups(
        project,
        "envs/prod",
        """
        data "aws_ssm_parameter" "hub" {
          provider = aws.shell
          name = "/hub"
        }
        data "aws_ssm_parameter" "far" {
          provider = aws.hub
          name = "/far"
        }
        data "aws_ssm_parameter" "own" { name = "/own" }
        """,
    )
    project.write(
        "envs/prod/main.tf",
        provider('alias = "shell"')
        + provider('alias = "hub"\n' + role("local.hub_account", "read"))
        + provider(role("data.aws_ssm_parameter.far.value", "deploy"))
        + "locals {\n  hub_account = data.aws_ssm_parameter.hub.value\n}\n"
        + 'output "own" {\n  value = data.aws_ssm_parameter.own.insecure_value\n}\n',
    )
    for name, value in {"/hub": "123456789012", "/far": "123456789012", "/own": "mine"}.items():
        aws.put(name, value)
    assert follow(project)["lookups"]["with_blanks"] == 1
    assert "the variable hub_account of prod is blank" in project.run("lock", "--all", expect=2).stderr
    project.replace("params.yaml", "hub_account:", 'hub_account: "123456789012"')
    project.run("lock", "--all")
    terraform = Terraform(project.folder / "envs/prod").init()
    terraform.apply()
    assert terraform.outputs() == {"own": "mine"}


@pytest.mark.parametrize("source", ["../../..//modules/app", "../../../modules/app"])
def test_terragrunt_units_get_their_own_values(project, aws, monkeypatch, source):
    put_programs_on_path(monkeypatch)
    write_lookups(project, "modules/app", 'data "aws_ssm_parameter" "host" { name = "/${var.env}/${var.team}/host" }')
    project.write(
        "modules/app/main.tf",
        """
        variable "env" { default = "dev" }
        variable "team" { default = "nobody" }
        output "host" {
          value = data.aws_ssm_parameter.host.insecure_value
        }
        """,
    )
    settings = f'path = "provider.tf"\nif_exists = "overwrite"\ncontents = <<EOF{AWS_PROVIDER}EOF'
    generate = f'generate "provider" {{\n{settings}\n}}\n'
    project.write("live/root.hcl", generate + 'inputs = { team = "shop" }\nterraform_binary = "terraform"\n')
    for env, inputs in {"dev": "", "prod": 'env = "prod"'}.items():
        include = 'include "root" {\npath = find_in_parent_folders("root.hcl")\n}\n'
        project.write(
            f"live/{env}/app/terragrunt.hcl",
            f'{include}terraform {{\nsource = "{source}"\n}}\ninputs = {{\n{inputs}\n}}\n',
        )
        aws.put(f"/{env}/shop/host", f"{env}.db")
    follow(project)
    assert "  Host: /${env}/shop/host\n" in project.read("params.yaml")
    project.run("lock", "--all")
    aws.put("/prod/shop/host", "moved")
    mirror = provider_mirror(project.folder.parent / "mirror")

    def terragrunt(*arguments):
        env = {"TF_CLI_ARGS_init": f"-plugin-dir={mirror}"}
        return execute(["terragrunt", "run", "--", *arguments], cwd=project.folder / "live/prod/app", env=env).stdout

    assert 'host = "prod.db"' in terragrunt("apply", "-auto-approve", "-no-color")
    [target] = project.run("status", "--env", "prod", "--format", "json", expect=None).json["targets"]
    assert [(each["key"], each["state"]) for each in target["consumers"]] == [("app", "ok")]
