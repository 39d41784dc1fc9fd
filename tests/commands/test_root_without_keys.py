"""A root with `keys: []` reads nothing, in every command."""

import json

import pytest

from tests.support.manifests import write_manifest
from tests.support.terraform import MODULES, Terraform

ROOTS = """
    terraform:
      net: {dir: net, keys: [], state: net/terraform.tfstate, environments: [prod], snapshot: net/values.json}
      app: {dir: app, keys: [Host]}
    """
ONLY_METADATA = {"_env": "prod", "_region": "us-east-1", "_warnings": ""}


@pytest.fixture
def locked(project, aws):
    aws.put("/host", "a")
    write_manifest(project, "Host: /host", ROOTS)
    project.write("net/main.tf", 'variable "host" { default = "own" }\noutput "host" { value = var.host }\n')
    project.write("app/main.tf", 'resource "aws_ssm_parameter" "a" { name = "/host" }')
    project.run("lock", "--env", "prod")
    return project


def test_it_gets_no_value_and_no_change_affects_it(locked, aws):
    assert locked.external(env="prod", root="net") == json.loads(locked.read("net/values.json")) == ONLY_METADATA
    assert "warning" not in locked.run("tfvars", "--env", "prod", "--root", "net").stderr
    assert locked.read("build/prod/us-east-1/net.tfvars.json") == "{}\n"
    [graph] = locked.run("graph", "--env", "prod", "--format", "json").json["targets"]
    assert (graph["edges"], len(graph["waves"])) == ([], 1)
    readers = locked.run("uses", "Host", "--env", "prod").stdout
    assert "root app" in readers and "root net" not in readers
    aws.put("/host", "b")
    locked.run("update", "--env", "prod", "--root", "net", "--check")
    [target] = locked.run("update", "--env", "prod", "--format", "json").json["targets"]
    assert [change["roots"] for change in target["changes"]] == [["app"]]


def test_status_is_ok_with_or_without_the_modules(locked):
    def state():
        flags = ("--env", "prod", "--root", "net", "--strict", "--format", "json")
        return [each["state"] for each in locked.run("status", *flags).json["targets"][0]["consumers"]]

    terraform = Terraform(locked.folder / "net").init()
    terraform.apply()
    assert state() == ["ok"]
    calls = {"parameters": 'env = "prod"\nroot = "net"', "snapshot": 'file = "values.json"'}
    for name, arguments in calls.items():
        call = f'module "{name}" {{\nsource = "{MODULES / name}"\n{arguments}\n}}\n'
        locked.write(f"net/{name}.tf", call + f'output "{name}" {{ value = module.{name}.values }}\n')
    terraform.init().apply()
    assert terraform.outputs() == {"host": "own", "parameters": {}, "snapshot": {}}
    assert state() == ["ok"]
