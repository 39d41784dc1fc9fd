import json
import runpy
import sys

import pytest

from bridge.cloudformation.references.create_only import is_newly_guarded, replaces_resource
from tests.support.building import build, copy_of, holding
from tests.support.environment import REPOSITORY, tool
from tests.support.project import execute


def test_the_table_is_what_the_script_makes():
    script = runpy.run_path(str(REPOSITORY / "scripts" / "create_only_table.py"))
    kept, made = script["TABLE"].read_text(), script["render"]()
    if sys.version_info < (3, 11):  # the newest cfn-lint for it has older schemas
        kept, made = (json.loads(text)["AWS::RDS::DBInstance"] for text in (kept, made))
    assert kept == made


@pytest.mark.parametrize(
    ("resource_type", "path", "replaces"),
    [
        ("AWS::RDS::DBInstance", "MasterUsername", True),
        ("AWS::RDS::DBInstance", "MasterUserPassword", False),
        ("AWS::RDS::DBCluster", "MasterUsername", True),
        ("AWS::EC2::Instance", "NetworkInterfaces.SubnetId", True),
        ("AWS::ECS::TaskDefinition", "ContainerDefinitions.Image", False),
        ("AWS::Serverless::Function", "FunctionName", True),
        ("AWS::Serverless::Function", "Environment.Variables.FunctionName", False),
        ("Custom::Unknown", "Name", False),
    ],
)
def test_replaces_resource(resource_type, path, replaces):
    assert replaces_resource(resource_type, tuple(path.split("."))) is replaces
    assert not is_newly_guarded(resource_type, tuple(path.split(".")))


def test_the_table_for_sam_is_what_its_translator_does():
    made = execute([tool("sam/bin/python"), "scripts/sam_create_only_table.py", "--print"], cwd=REPOSITORY).json
    assert made == json.loads(
        (REPOSITORY / "bridge" / "cloudformation" / "references" / "sam_create_only.json").read_bytes()
    )


@pytest.mark.parametrize(
    ("name", "path", "replaces"),
    [
        ("Function", "Events.Jobs.Properties.Queue", True),
        ("Function", "Events.News.Properties.Topic", True),
        ("Function", "Events.News.Properties.SqsSubscription.QueueArn", True),
        ("Function", "Events.Rows.Properties.Stream", True),
        ("Function", "Events.Kafka.Properties.KafkaBootstrapServers", True),
        ("StateMachine", "Events.Bus.Properties.EventBusName", True),
        ("Api", "Domain.Route53.HostedZoneId", True),
        ("HttpApi", "Domain.Route53.HostedZoneName", True),
        ("WebSocketApi", "StageName", True),
        ("GraphQLApi", "Resolvers.Query.posts.FieldName", True),
        ("Function", "Events.Jobs.Properties.BatchSize", False),
        ("Function", "Events.Queue.Properties.Schedule", False),
        ("Function", "Events.Bus.Properties.Pattern.Queue", False),
        ("Function", "Events.Skill.Properties.SkillId", False),
        ("Function", "Events.Jobs", False),
        ("Function", "Environment.Variables.Queue", False),
        ("Function", "Policies.SQSPollerPolicy.QueueName", False),
        ("WebFunction", "EnvironmentVariables.HOST", False),
        ("LayerVersion", "ContentUri.Key", False),
        ("Api", "Domain.CertificateArn", False),
        ("Api", "Auth.Authorizers.Main.FunctionArn", False),
    ],
)
def test_a_sam_property_is_guarded_by_what_it_becomes(name, path, replaces):
    place = f"AWS::Serverless::{name}", tuple(path.split("."))
    assert (replaces_resource(*place), is_newly_guarded(*place)) == (replaces, replaces)


@pytest.mark.parametrize(
    "template",
    [
        holding("{Jobs: {Type: SQS, Properties: {Queue: @}}}", type="AWS::Serverless::Function", property="Events"),
        holding("a", before="Globals: {Api: {Domain: {Route53: {HostedZoneId: @}}}}\n"),
    ],
    ids=["event", "globals"],
)
def test_a_reference_in_such_a_property_is_skipped_unless_it_is_opted_in(project, template):
    template = template.replace("@", "'{{resolve:ssm:/app/host}}'")
    built = build(project, template)
    assert "/app/host}}" in copy_of(built) and len(built.skipped) == 1
    assert "/app/host:3}}" in copy_of(build(project, template, stack="pinned: [/app/host]"))


@pytest.mark.parametrize(("choice", "ending"), [("pinned", "queue:1}}"), ("unpinned", "queue}}")])
def test_a_version_that_a_lock_shows_was_there_is_not_taken_out_unasked(project, aws, choice, ending):
    aws.put("/app/queue", "arn")
    events = "{Jobs: {Type: SQS, Properties: {Queue: '{{resolve:ssm:/app/queue}}'}}}\n      CodeUri: s3://a/b"
    project.write("t.yaml", holding(events, type="AWS::Serverless::Function", property="Events"))
    manifest = "version: 1\nenvironments: {prod: {regions: [us-east-1], locked: true}}\n"
    manifest += "stacks:\n  app:\n    template: t.yaml\n"
    project.write("params.yaml", f"{manifest}    pinned: [/app/queue]\n")
    project.run("lock", "--env", "prod")
    project.write("params.yaml", manifest)
    project.run("lock", "--env", "prod")
    error = project.run("generate-params", "--env", "prod", expect=2).stderr
    assert "t.yaml:5: {{resolve:ssm:/app/queue}} is not pinned" in error and "replaces that resource" in error
    project.write("params.yaml", f"{manifest}    {choice}: [/app/queue]\n")
    project.run("generate-params", "--env", "prod")
    assert ending in project.read("build/prod/us-east-1/app/template.yaml")


def test_a_first_lock_has_nothing_to_ask(project):
    events = "{Jobs: {Type: SQS, Properties: {Queue: '{{resolve:ssm:/app/host}}'}}}\n      CodeUri: s3://a/b"
    template = holding(events, type="AWS::Serverless::Function", property="Events")
    assert copy_of(build(project, template, locked=True)) == template
