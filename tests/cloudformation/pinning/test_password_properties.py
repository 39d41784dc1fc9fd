"""A blandly named value is a credential wherever a password property takes it as it is."""

import pytest

from tests.support.building import build, declaring

DATABASE = {"type": "AWS::RDS::DBInstance", "property": "MasterUserPassword"}
TYPED = "{Type: 'AWS::SSM::Parameter::Value<String>', Default: /app/host}"
PARENT = "Resources:\n  Child: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: child.yaml{}}}}}\n"
FUNCTION = """
Transform: AWS::Serverless-2016-10-31
Parameters: {Conn: {Type: String}}
Resources:
  F:
    Type: AWS::Serverless::Function
    Properties: {InlineCode: x, AutoPublishAlias: live, Environment: {Variables: {DB_PASSWORD: !Ref Conn}}}
"""


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_typed_parameter_gets_a_reference(project, is_nested):
    template = declaring("Login", TYPED, **DATABASE)
    project.write("child.yaml", template)
    built = build(project, PARENT.format("") if is_nested else template, locked=True)
    written = repr((built.files, built.parameters))
    assert built.problems == () and "{{resolve:ssm:/app/host:3}}" in written and "example" not in written


def test_a_key_that_is_passed_on_to_one_is_private(project):
    project.write("child.yaml", declaring("Login", "{Type: String}", **DATABASE))
    parent = "Parameters: {Login: {Type: String}}\n" + PARENT.format(", Parameters: {Login: !Ref Login}")
    assert build(project, parent, keys="Login: /app/host").bound["Login"].is_private


def test_no_stamp_digests_it(project):
    (problem,) = build(project, FUNCTION, Conn="hunter2").problems
    assert "may keep the old value" in problem.message and "hunter2" not in repr(problem)


def test_a_key_that_reaches_a_childs_no_echo_parameter_stops_the_lock_once(project, aws):
    aws.put("/app/login", "hunter2")
    project.write("child.yaml", declaring("Header", "{Type: String, NoEcho: true}"))
    project.write(
        "t.yaml", "Parameters: {Login: {Type: String}}\n" + PARENT.format(", Parameters: {Header: !Ref Login}")
    )
    manifest = "version: 1\nenvironments: {prod: {regions: [us-east-1], locked: true}}\n"
    project.write("params.yaml", manifest + "parameters: {Login: /app/login}\nstacks: {app: {template: t.yaml}}\n")
    error = project.run("lock", "--env", "prod", expect=2).stderr
    assert error.count("it feeds Header, whose value is hidden") == 1 and "hunter2" not in error
