"""A credential that is given with --set reaches the parameter file, and nothing that is printed."""

import click
import pytest

from bridge.cli.group import parambridge
from bridge.model.problems import BridgeError
from tests.support.manifests import write_manifest

GIVEN = {"Token": "hunter2", "Url": "postgres://app:hunter2@db/shop", "Hidden": "hunter2"}
COMMANDS = ["generate-params", "lock", "update --values", "status", "status --format json", "graph"]


def write_stack(project, constraint=""):
    declared = "".join(
        f"  {name}: {{Type: String, NoEcho: {name == 'Hidden'}, {constraint}}}\n".replace("False", "false")
        for name in GIVEN
    )
    topic = "Resources:\n  Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: '{{resolve:ssm:/name}}'}}\n"
    project.write("t.yaml", f"Parameters:\n{declared}{topic}")
    write_manifest(project, "A: /${env}/a", "stacks:\n  app: {template: t.yaml}\n")


@pytest.fixture
def printed(project, aws, monkeypatch, capfd):
    for name in ("/name", "/prod/a"):
        aws.put(name, "one")
    monkeypatch.chdir(project.folder)

    def run(command):
        flags = [f"--set={name}={value}" for name, value in GIVEN.items()]
        refusal = ""
        try:
            parambridge.main([*command.split(), "--env", "prod", "--verbose", *flags], standalone_mode=False)
        except (BridgeError, click.UsageError) as cause:
            refusal = str(cause)
        return "".join(capfd.readouterr()) + refusal

    return run


@pytest.mark.parametrize("constraint", ["MaxLength: 3", "AllowedPattern: '[a-z]'", "AllowedValues: [a]"])
def test_a_value_that_breaks_a_constraint_is_not_quoted(project, printed, constraint):
    write_stack(project, constraint)
    reports = [printed(command) for command in (*COMMANDS, "generate-params")]
    assert all(name in reports[-1] for name in GIVEN)
    assert [each for each in reports if "hunter2" in each] == []


def test_no_report_of_a_stack_that_holds_other_values_shows_one(project, aws, printed):
    write_stack(project)
    old = [{"ParameterKey": name, "ParameterValue": value + "-old"} for name, value in GIVEN.items()]
    aws.client("cloudformation").create_stack(StackName="app-prod", TemplateBody=project.read("t.yaml"), Parameters=old)
    reports = [printed(command) for command in (*COMMANDS, "generate-params", "userdata diff --stack app")]
    assert "parambridge lock --env prod --set Token --set Url --set Hidden" in reports[0]
    assert "differs" in reports[3]
    assert [each for each in reports if "hunter2" in each] == []
    assert project.parameters("app", "prod") == GIVEN
