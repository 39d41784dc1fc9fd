"""Which account a block reads from, by its provider."""

import pytest

from tests.estate.conftest import HEAD

READ = 'data "aws_ssm_parameter" "x" {\n name = "/x"\n %s\n}\n'
ELSEWHERE = 'provider "aws" {\n assume_role { role_arn = "arn:aws:iam::222222222222:role/r" }\n}\n'
ALIASED = 'provider "aws" { alias = "b" }\n'
CALL = 'module "m" {\n source = "../m"\n %s\n}\n'


@pytest.mark.parametrize(
    ("root", "child", "edges"),
    [
        ('provider "aws" { profile = "p" }\n' + READ % "provider = aws", "", 1),
        (CALL % "", ELSEWHERE + READ % "", 0),
        (CALL % "providers = { aws = aws.missing }", ALIASED + READ % "provider = aws.b", 1),
    ],
    ids=["the default one by name", "a called module's own", "beside one that is not declared"],
)
def test_only_the_roots_default_provider_is_taken_for_the_targets(project, root, child, edges):
    head = HEAD.replace("locked: true", 'locked: true, account: "111111111111"')
    project.write("params.yaml", head + "terraform: {a: {dir: a, keys: []}, b: {dir: b, keys: []}}")
    project.write("a/main.tf", 'resource "aws_ssm_parameter" "x" { name = "/x" }')
    project.write("b/main.tf", root)
    project.write("m/main.tf", child)
    (target,) = project.run("graph", "--env", "prod", "--format", "json").json["targets"]
    assert len(target["edges"]) == edges
