"""What a root's own data sources read."""

import pytest

from tests.estate.conftest import HEAD

SECRET = 'data "aws_secretsmanager_secret_version" "x" {\n secret_id = "db"\n version_id = %s\n}\n'
PARAMETER = 'data "aws_ssm_parameter" "x" { name = "%s" }\n'


@pytest.mark.parametrize(
    ("code", "is_pinned"),
    [(SECRET % '"abc"', True), (SECRET % "null", False), (PARAMETER % "/a:3", True), (PARAMETER % "/a:stable", False)],
)
def test_a_data_source_that_names_a_version_is_pinned(project, code, is_pinned):
    project.write("params.yaml", HEAD + "terraform: {a: {dir: a, keys: []}}")
    project.write("a/main.tf", code)
    (target,) = project.run("uses", "--env", "prod", "--format", "json").json["targets"]
    assert [use["pinned"] for value in target["values"] for use in value["uses"]] == [is_pinned]
