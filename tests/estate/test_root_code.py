"""Edges that only a root's code tells."""

import pytest

from bridge.terraform.hcl.module import read_module
from bridge.terraform.roots.code import packaged_as
from tests.support.environment import REPOSITORY

PARAMS = """parameters:
  VpcId: {terraform_output: vpc_id, root: a}
  Other: {value: x}
terraform:
  a: {dir: a, state: a/terraform.tfstate, keys: [Other]}
  b: {dir: b, keys: [Other]}
"""
EXTERNAL = 'data "external" "p" {\n program = %s\n query = {env = "prod", keys = %s}\n}'
OURS = '["parambridge", "external"]'


@pytest.mark.parametrize(
    ("program", "keys", "links", "warnings"),
    [(OURS, '"VpcId"', 1, 0), (OURS, "local.k", 0, 1), ("local.p", '"VpcId"', 0, 1), ('["jq"]', '"VpcId"', 0, 0)],
)
def test_an_external_data_source(graph, program, keys, links, warnings):
    found = graph(PARAMS, {"a/main.tf": "", "b/main.tf": EXTERNAL % (program, keys)})
    assert found["links"] == ["a > b: terraform_output vpc_id"] * links
    assert len(found["warnings"]) == warnings


def test_a_local_module_is_judged_by_its_content(graph):
    files = {
        "a/main.tf": 'module "p" {\n source = "../parameters"\n env = "prod"\n}',
        "parameters/main.tf": 'variable "env" {}\nresource "aws_ssm_parameter" "x" { name = "/${var.env}/x" }',
        "b/main.tf": 'data "aws_ssm_parameter" "x" { name = "/prod/x" }',
    }
    assert graph(PARAMS, files)["links"] == ["a > b: ssm /prod/x"]
    for name in ("parameters", "snapshot", "secret", "stack"):
        assert packaged_as(read_module(REPOSITORY / "terraform/modules" / name)) == name


@pytest.mark.parametrize("secret_id", ['"db"', "data.aws_secretsmanager_secret.s.id"])
def test_a_secrets_reader_follows_who_writes_its_value(graph, secret_id):
    look_up = 'data "aws_secretsmanager_secret" "s" { name = "db" }\n'
    files = {
        "a/main.tf": 'resource "aws_secretsmanager_secret" "s" { name = "db" }',
        "b/main.tf": look_up + f'resource "aws_secretsmanager_secret_version" "v" {{ secret_id = {secret_id} }}',
        "s.yaml": "Resources: {T: {Type: A::B::C, Properties: {P: '{{resolve:secretsmanager:db}}'}}}",
    }
    assert graph(PARAMS + "stacks: {s: {template: s.yaml}}", files)["order"] == [["a"], ["b"], ["s"]]


def test_a_call_for_another_environment_is_a_warning(graph):
    code = (EXTERNAL % (OURS, '"Other"')).replace("prod", "shared")
    (warning,) = graph(PARAMS, {"a/main.tf": "", "b/main.tf": code})["warnings"]
    assert "what data.external.p gets from shared is not read" in warning
