import json
import runpy
import sys

import pytest

from bridge.cloudformation.references.create_only import replaces_resource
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
        ("AWS::Serverless::Function", "PackageType", True),
        ("AWS::Serverless::SimpleTable", "PrimaryKey.Type", True),
        ("Custom::Unknown", "Name", False),
    ],
)
def test_replaces_resource(resource_type, path, replaces):
    assert replaces_resource(resource_type, tuple(path.split("."))) is replaces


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
    assert replaces_resource(*place) is replaces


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


QUEUE = "'{{resolve:ssm:/app/queue}}'"
IN_AN_EVENT = holding(
    f"{{Jobs: {{Type: SQS, Properties: {{Queue: {QUEUE}}}}}}}\n      CodeUri: s3://a/b",
    type="AWS::Serverless::Function",
    property="Events",
)
IN_A_NAME = holding(QUEUE, type="AWS::SNS::Topic", property="TopicName")
LOCKED = "version: 1\nenvironments: {prod: {regions: [us-east-1], locked: true}}\n"


@pytest.mark.parametrize("template", [IN_AN_EVENT, IN_A_NAME], ids=["sam", "plain"])
@pytest.mark.parametrize(("choice", "ending"), [("pinned", "queue:1}}"), ("unpinned", "queue}}")])
def test_a_version_that_a_lock_shows_was_there_is_not_taken_out_unasked(project, aws, template, choice, ending):
    aws.put("/app/queue", "arn")
    project.write("t.yaml", template)
    manifest = f"{LOCKED}stacks:\n  app:\n    template: t.yaml\n"
    project.write("params.yaml", f"{manifest}    pinned: [/app/queue]\n")
    project.run("lock", "--env", "prod")
    project.write("params.yaml", manifest)
    project.run("lock", "--env", "prod")
    error = project.run("generate-params", "--env", "prod", expect=2).stderr
    assert "t.yaml:5: {{resolve:ssm:/app/queue}} is not pinned" in error and "replaces that resource" in error
    project.write("params.yaml", f"{manifest}    {choice}: [/app/queue]\n")
    project.run("generate-params", "--env", "prod")
    assert ending in project.read("build/prod/us-east-1/app/template.yaml")


def test_a_secrets_version_is_not_taken_out_unasked(project, aws):
    aws.put_secret("app/db", "text")
    project.write("t.yaml", IN_A_NAME.replace("ssm:/app/queue", "secretsmanager:app/db"))
    manifest = f"{LOCKED}stacks:\n  app:\n    template: t.yaml\n"
    for more in ("    pinned: [app/db]\n", ""):
        project.write("params.yaml", manifest + more)
        project.run("lock", "--env", "prod")
    assert "replaces that resource" in project.run("generate-params", "--env", "prod", expect=2).stderr


@pytest.mark.parametrize(
    "reader",
    [
        "parameters: {Queue: /app/queue}\nstacks: {app: {template: t.yaml}}",
        "parameters: {App: {ssm_path: /app}}\nstacks: {app: {template: t.yaml}}",
        "stacks: {app: {template: both.yaml}}",
        "stacks: {app: {template: t.yaml}, other: {template: other.yaml}}",
        "stacks: {app: {template: t.yaml}, other: {template: typed.yaml}}",
        "stacks: {app: {template: t.yaml}, other: {template: t.yaml, pinned: [/app/queue]}}",
        "stacks: {app: {template: t.yaml}, other: {template: unbound.yaml, parameters: {Q: {value: /app/queue}}}}",
        "parameters: {Q: {value: /app/queue}}\nstacks: {app: {template: t.yaml}, other: {template: unbound.yaml}}",
        "stacks: {app: {template: t.yaml}, other: {template: plain.yaml, parameter_file: p.json}}",
        "stacks: {app: {template: t.yaml}, other: {template: task.yaml, restart: [R]}}",
    ],
    ids=["key", "path", "same-stack", "other-stack", "typed", "opted-in", "bound", "value-key", "file", "restart"],
)
def test_an_entry_that_something_else_reads_is_no_sign_of_a_version(project, aws, reader):
    aws.put("/app/queue", "arn")
    project.write("t.yaml", IN_A_NAME)
    project.write("both.yaml", f"{IN_A_NAME}      DisplayName: {QUEUE}\n")
    project.write("other.yaml", holding(QUEUE))
    typed = "Parameters: {Q: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /app/queue}}\n"
    project.write("typed.yaml", holding("!Ref Q", before=typed))
    project.write("unbound.yaml", holding("!Ref Q", before=typed.replace(", Default: /app/queue", "")))
    project.write("plain.yaml", holding("!Ref Q", before="Parameters: {Q: {Type: String}}\n"))
    project.write("p.json", '[{"ParameterKey": "Q", "ParameterValue": "{{resolve:ssm:/app/queue}}"}]')
    containers = "[{Name: a, Secrets: [{Name: Q, ValueFrom: /app/queue}]}]"
    project.write("task.yaml", holding(containers, type="AWS::ECS::TaskDefinition", property="ContainerDefinitions"))
    project.write("params.yaml", f"{LOCKED}{reader}\n")
    project.run("lock", "--env", "prod")
    assert "ssm:/app/queue" in project.read("locks/prod.us-east-1.json")
    project.run("generate-params", "--env", "prod")
    assert f"TopicName: {QUEUE}" in project.read("build/prod/us-east-1/app/template.yaml")


def test_a_name_that_moves_to_a_create_only_property_stops_the_run_only_until_it_is_unpinned_and_locked(project, aws):
    aws.put("/app/queue", "arn")
    aws.put("/app", "a parameter, which is no path")
    manifest = f"{LOCKED}parameters: {{App: /app}}\nstacks:\n  app:\n    template: t.yaml\n"
    project.write("params.yaml", manifest)
    for template in (holding(QUEUE), IN_A_NAME):
        project.write("t.yaml", template)
        project.run("lock", "--env", "prod")
    assert "if it has none there" in project.run("generate-params", "--env", "prod", expect=2).stderr
    project.write("params.yaml", f"{manifest}    unpinned: [/app/queue]\n")
    project.run("lock", "--env", "prod")
    project.write("params.yaml", manifest)
    project.run("generate-params", "--env", "prod")
    assert f"TopicName: {QUEUE}" in project.read("build/prod/us-east-1/app/template.yaml")


def test_another_stacks_read_of_an_unknown_name_does_not_explain_an_entry(project, aws):
    aws.put("/app/queue", "arn")
    aws.put("/other", "text")
    project.write("t.yaml", IN_A_NAME)
    containers = "[{Name: a, Secrets: [{Name: Q, ValueFrom: !Ref From}]}]"
    task = {"type": "AWS::ECS::TaskDefinition", "property": "ContainerDefinitions"}
    project.write("task.yaml", holding(containers, before="Parameters: {From: {Type: String}}\n", **task))
    other = "other: {template: task.yaml, restart: [R], parameters: {From: {value: /other}}}"
    project.write("params.yaml", f"{LOCKED}stacks: {{app: {{template: t.yaml, pinned: [/app/queue]}}, {other}}}\n")
    project.run("lock", "--env", "prod")
    project.replace("params.yaml", ", pinned: [/app/queue]", "")
    assert "but the lock holds it" in project.run("generate-params", "--env", "prod", expect=2).stderr


def test_a_secret_that_is_locked_with_no_version_is_no_sign_of_one(project, aws):
    aws.put_secret("app/db", "text")
    project.write("t.yaml", IN_A_NAME.replace("ssm:/app/queue", "secretsmanager:app/db"))
    stacks = "stacks: {app: {template: t.yaml}}\n"
    project.write("params.yaml", f"{LOCKED}parameters: {{Db: {{secret: app/db, pin: false}}}}\n{stacks}")
    project.run("lock", "--env", "prod")
    project.write("params.yaml", LOCKED + stacks)
    project.run("generate-params", "--env", "prod")
    assert "app/db}}" in project.read("build/prod/us-east-1/app/template.yaml")


def test_one_secret_gives_a_name_without_its_version_and_a_password_with_it(project, aws):
    version = aws.put_secret("app/db", '{"user": "a", "password": "b"}')
    user, password = (f"'{{{{resolve:secretsmanager:app/db:SecretString:{key}}}}}'" for key in ("user", "password"))
    properties = f"{user}\n      MasterUserPassword: {password}"
    project.write("t.yaml", holding(properties, type="AWS::RDS::DBInstance", property="MasterUsername"))
    project.write("params.yaml", f"{LOCKED}stacks: {{app: {{template: t.yaml}}}}\n")
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    copy = project.read("build/prod/us-east-1/app/template.yaml")
    assert user in copy and f"password::{version}" in copy


def test_a_first_lock_has_nothing_to_ask(project):
    events = "{Jobs: {Type: SQS, Properties: {Queue: '{{resolve:ssm:/app/host}}'}}}\n      CodeUri: s3://a/b"
    template = holding(events, type="AWS::Serverless::Function", property="Events")
    assert copy_of(build(project, template, locked=True)) == template
