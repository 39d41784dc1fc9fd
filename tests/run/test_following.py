"""What a locked run takes from AWS beside published values: a stamp's secret, and what a published value names."""

import json
import re

import pytest

from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest
from tests.support.status import report, states
from tests.support.wire import failure

PROD, LOCK = ("--env", "prod"), "locks/prod.us-east-1.json"
TASK = """
  Task:
    Type: AWS::ECS::TaskDefinition
    Properties: {Family: web, ContainerDefinitions: [{Name: a, Image: a, Secrets: [{Name: A, ValueFrom: %s}]}]}
"""
TOPIC = "\n  Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: %s}}"
APP = "stacks:\n  app: {template: app.yaml}\n"


def copy(project, *flags):
    project.run("generate-params", *PROD, "--stack", "app", *flags)
    return project.read("build/prod/us-east-1/app/template.yaml")


def stamps(text):
    return re.findall(r"PARAMBRIDGE_STAMP.*?(v[0-9a-f]{12})", text, re.DOTALL)


def entries(project):
    return json.loads(project.read(LOCK))["entries"]


def rotating_secret(aws):
    secrets = aws.client("secretsmanager")
    version = aws.put_secret("db", "one")
    secrets.rotate_secret(SecretId="db", RotationRules={"AutomaticallyAfterDays": 30}, RotateImmediately=False)
    described = secrets.describe_secret(SecretId="db")
    current = (each for each, stages in described["VersionIdsToStages"].items() if "AWSCURRENT" in stages)
    return described["ARN"], next(current, version)


@pytest.fixture
def rotating(project, aws):
    """A locked stack whose task reads a rotating secret. Gives the secret's version."""
    arn, version = rotating_secret(aws)
    write_manifest(project, "Db: {secret: db}", APP)
    project.write("app.yaml", "Resources:" + TASK % f"'{arn}'")
    assert project.run("lock", *PROD).stderr == ""
    return version


def test_a_stamp_follows_a_rotation_and_only_update_records_it(project, aws, wire, rotating):
    first, lock = copy(project), project.read(LOCK)
    assert (list(entries(project)), entries(project)["secret:db"]["stamped"]) == (["secret:db"], rotating)
    version = aws.put_secret("db", "two")
    wire.calls.clear()
    second = copy(project)
    assert [call.action for call in wire.calls if call.service == "secretsmanager"] == ["DescribeSecret"]
    assert first == copy(project, "--frozen") != second == copy(project, "--no-verify")
    for command in (("lock", "--check"), ("status", "--pins-only"), ("lock",)):
        project.run(*command, *PROD)
    project.run("lock", "--env", "dev")
    assert "not promoted" not in project.run("update", *PROD, "--from", "dev").stdout
    assert project.read(LOCK) == lock
    assert re.search(f"Db +moved +{rotating[:8]}.* {version[:8]}.* stack app", project.run("update", *PROD).stdout)
    assert copy(project, "--frozen") == second


def test_a_function_follows_a_secret_by_its_key_and_by_its_reference(project, aws, rotating):
    function = "\n  %s: {Type: AWS::Lambda::Function, Properties: {Environment: {Variables: {A: %s}}}}"
    functions = function % ("Keyed", "!Ref Db") + function % ("Named", "'{{resolve:secretsmanager:db}}'")
    project.write("app.yaml", f"Parameters: {{Db: {{Type: String, NoEcho: true}}}}\nResources:{functions}")
    first = stamps(copy(project))
    version = aws.put_secret("db", "two")
    text = copy(project)
    assert len(first) == len(stamps(text)) == 2 and set(first).isdisjoint(stamps(text))
    assert version not in text + str(project.parameters("app", "prod"))


def test_since_lists_the_readers_of_a_rotation_that_update_recorded(project, aws, rotating):
    def changed():
        return project.run("graph", *PROD, "--since", "HEAD", "--format", "json").json["targets"][0]["waves"]

    project.paste("git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm lock")
    aws.put_secret("db", "two")
    assert not changed()
    project.run("update", *PROD)
    assert changed()


def test_the_rotation_of_a_secret_that_no_stamp_takes_changes_no_lock(project, aws, rotating):
    write_manifest(project, "Db: {secret: db}")
    project.run("lock", *PROD)
    lock = project.read(LOCK)
    aws.put_secret("db", "two")
    assert project.run("update", *PROD).stderr == ""
    assert project.read(LOCK) == lock and "stamped" not in lock


def test_a_denied_read_gives_the_last_stamp_with_a_warning(project, aws, wire, rotating):
    project.replace("app.yaml", "Resources:", "Parameters: {Db: {Type: String, NoEcho: true}}\nResources:")
    first = copy(project)
    aws.put_secret("db", "two")
    wire.intercept = lambda call: failure("AccessDeniedException") if call.action == "DescribeSecret" else None
    warning = project.run("generate-params", *PROD).stderr
    assert "the stamps of Db have the last version seen, so a new version may not reach running code" in warning
    assert "secretsmanager:DescribeSecret" in warning and copy(project) == first


def test_a_secret_that_stops_rotating_is_followed_until_update_pins_it(project, aws, wire, rotating):
    first = copy(project)
    version = aws.put_secret("db", "two")
    described = aws.client("secretsmanager").describe_secret(SecretId="db")
    reply = {name: described[name] for name in ("ARN", "VersionIdsToStages")}
    wire.intercept = lambda call: (200, reply) if call.action == "DescribeSecret" else None
    second = copy(project)
    project.run("update", *PROD)
    assert (entries(project)["secret:db"]["version"], "stamped" in entries(project)["secret:db"]) == (version, False)
    assert first != second == copy(project)


@pytest.mark.parametrize("has_own_entry", [True, False])
def test_an_entry_for_restart_of_an_earlier_lock_still_gives_the_stamp(project, aws, rotating, has_own_entry):
    first, lock = copy(project), json.loads(project.read(LOCK))
    own = lock["entries"]["secret:db"]
    lock["entries"]["secret:db?for=restart"] = {"version": own.pop("stamped"), **own}
    if not has_own_entry:
        del lock["entries"]["secret:db"]
    project.write(LOCK, json.dumps(lock))
    version = aws.put_secret("db", "two")
    project.run("lock", *PROD, "--check")
    assert copy(project, "--frozen") == first != copy(project)
    project.run("update", *PROD)
    assert {address: entry["stamped"] for address, entry in entries(project).items()} == {"secret:db": version}


def test_status_says_that_a_stamp_lags_a_rotation(project, ministack):
    arn = ministack.client("secretsmanager").create_secret(Name="db", SecretString="one")["ARN"]
    write_manifest(project, "Db: {secret: db, pin: false}", APP)
    project.write("app.yaml", "Resources:" + TASK % f"'{arn}'")
    project.run("lock", *PROD)
    copy(project)
    deploy_stack(ministack, project, "app", "prod")
    report(project, expect=0)
    ministack.put_secret("db", "two")
    assert states(report(project, expect=1)) == {"Db": ("differs", "app differs")}


DATA = """
Resources:
  Secret: {Type: AWS::SecretsManager::Secret, Properties: {GenerateSecretString: {}}}
  Arn: {Type: AWS::SSM::Parameter, Properties: {Name: /data/arn, Type: String, Value: !Ref Secret}}
Outputs:
  Arn: {Value: !Ref Secret, Export: {Name: arn}}
"""
READERS = {
    "import": ("", "!ImportValue arn"),
    "key": ("Arn: {Type: String}", "!Ref Arn"),
    "typed": ("Typed: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /data/arn}", "!Ref Typed"),
}


def publish(aws, name):
    """Do what a deploy of the stack data does, and return the secret's version."""
    secret = aws.client("secretsmanager").create_secret(Name=name, SecretString="x")
    aws.put("/data/arn", secret["ARN"])
    outputs = {"Arn": {"Value": secret["ARN"], "Export": {"Name": "arn"}}}
    body = {"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}, "Outputs": outputs}
    aws.client("cloudformation").delete_stack(StackName="data-prod")
    aws.client("cloudformation").create_stack(StackName="data-prod", TemplateBody=json.dumps(body))
    return secret["VersionId"]


def write_reader(project, form, data=DATA):
    parameter, arn = READERS[form]
    reference = f"!Sub ['{{{{resolve:secretsmanager:${{A}}:SecretString:pw}}}}', {{A: {arn}}}]"
    write_manifest(project, "Arn: {ssm: /data/arn}", APP + "  data: {template: data.yaml}\n")
    project.write("data.yaml", data)
    project.write("app.yaml", f"Parameters: {{{parameter}}}\nResources:{TOPIC % reference}{TASK % f'{arn} '}")


@pytest.mark.parametrize("form", READERS)
def test_a_secret_that_a_published_value_names_needs_no_commit(project, aws, form):
    def check(version):
        project.run("lock", *PROD, "--check")
        project.run("status", *PROD, "--pins-only")
        text = copy(project)
        assert f":pw::{version}}}}}" in text
        return stamps(text)[0]

    write_reader(project, form)
    project.run("lock", *PROD)
    first = check(publish(aws, "Secret-one"))
    project.run("lock", *PROD)
    assert entries(project)["secret:Secret-one"]["publisher"] == "stack data"
    assert len({first, check(aws.put_secret("Secret-one", "y")), check(publish(aws, "Secret-two"))}) == 3


@pytest.mark.parametrize(("name", "version"), [("CFN-Size-abc", 2), ("theirs", 1)])
def test_a_parameter_that_a_published_value_names_follows_if_cloudformation_named_it(project, aws, name, version):
    write_reader(project, "key")
    topic = TOPIC % "!Sub '{{resolve:ssm:${Arn}}}'"
    project.write("app.yaml", f"Parameters: {{Arn: {{Type: String}}}}\nResources:{topic}")
    aws.put("/data/arn", name)
    aws.put(name, "one")
    project.run("lock", *PROD)
    aws.put(name, "two")
    assert f"${{Arn}}:{version}}}}}" in copy(project)


def test_a_placeholder_that_a_published_value_names_is_locked_once_it_is_seen(project, aws):
    write_reader(project, "key", DATA.replace("GenerateSecretString: {}", "Name: filled"))
    publish(aws, "filled")
    project.run("lock", *PROD)
    aws.put_secret("filled", "y")
    assert "is no longer current" in project.run("generate-params", *PROD, expect=2).stderr


def test_a_name_from_a_locked_value_is_a_gap(project, aws):
    write_reader(project, "key", "Resources:" + TOPIC % "x")
    publish(aws, "theirs")
    project.write("app.yaml", (reader := project.read("app.yaml")).partition("Resources:")[0] + "Resources: {}")
    project.run("lock", *PROD)
    project.write("app.yaml", reader)
    assert "has no entry for secret:" in project.run("generate-params", *PROD, expect=2).stderr
