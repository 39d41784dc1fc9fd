"""Edges that only a root's code tells."""

import pytest

from bridge.terraform.hcl.module import read_module
from bridge.terraform.roots.code import packaged_as
from tests.estate.conftest import HEAD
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


def rows_of_uses(project, params, files):
    """Each value that a root reads, with the lines."""
    project.write("params.yaml", HEAD + params)
    for name, text in files.items():
        project.write(name, text)
    (target,) = project.run("uses", "--env", "prod", "--format", "json").json["targets"]
    rows = {value["key"] or value["address"]: value["uses"] for value in target["values"]}
    return {name: [f"{use['file']}:{use['line']}" for use in uses] for name, uses in rows.items()}


def test_a_roots_own_data_sources_are_rows_of_uses(project):
    code = """
        data "aws_ssm_parameter" "host" { name = "/db/host" }
        data "aws_cloudformation_export" "vpc" { name = "vpc" }
        module "child" { source = "../child" }
        """
    files = {"a/main.tf": code, "child/main.tf": 'data "aws_ssm_parameter" "port" { name = "/db/port" }'}
    assert rows_of_uses(project, "parameters: {DbHost: /db/host}\nterraform: {a: {dir: a, keys: []}}", files) == {
        "DbHost": ["a/main.tf:1"],
        "export:vpc": ["a/main.tf:2"],
        "ssm:/db/port": ["child/main.tf:1"],
    }


ONE_KEY = "parameters: {DbHost: /db/host}\nterraform: {a: {dir: a}}"


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ('locals {\n  url = <<-EOT\n    # a\n    https://${module.p.values["DbHost"]}\n  EOT\n}', 4),
        ("locals {\n  url = <<-EOT\n    %{~ if true ~}\n    ${module.p.values.DbHost}\n    %{ endif }\n  EOT\n}", 4),
        ('locals {\n  a = lookup(\n    module.p.values,\n    "DbHost",\n  )\n}', 4),
        ('locals {\n  a = data.external.p.result["DbHost.version"]\n}', 2),
        ("locals {\n  a = module.p[*].values.DbHost\n}", 2),
        ('resource "a" "b" {\n  count = 0\n  c {\n    d = module.p.values.DbHost\n  }\n}', 4),
    ],
)
def test_a_line_that_names_a_key_is_listed(project, code, line):
    assert rows_of_uses(project, ONE_KEY, {"a/main.tf": code}) == {"DbHost": [f"a/main.tf:{line}"]}


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("main.tf.json", '{"locals": {\n"a": "${module.p.values.DbHost}"}}'),
        ("terragrunt.hcl", "inputs = {\n  a = local.snapshot.DbHost\n}"),
    ],
)
def test_json_and_a_units_file_are_searched_too(project, name, code):
    assert rows_of_uses(project, ONE_KEY, {f"a/{name}": code}) == {"DbHost": [f"a/{name}:2"]}


def test_a_comment_or_plain_text_names_no_key(project):
    code = '# values.DbHost\nlocals {\n  a = "see values.DbHost" /* values["DbHost"] */\n}'
    assert rows_of_uses(project, ONE_KEY, {"a/main.tf": code}) == {"DbHost": ["params.yaml:5"]}


def test_a_syntax_error_stops_graph_only_where_it_is_read(project):
    project.write("params.yaml", HEAD + ONE_KEY)
    code = 'locals {\n  broken = 1 + * 2\n}\ndata "aws_ssm_parameter" "a" { name = %s }\n'
    project.write("a/main.tf", code % '"/a"')
    project.run("graph", "--env", "prod")
    project.write("a/main.tf", code % "local.broken")
    assert "a/main.tf:2: cannot parse this as HCL" in project.run("graph", "--env", "prod", expect=2).stderr
