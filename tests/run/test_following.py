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


def test_a_stamped_secret_that_is_gone_stops_the_run(project, aws, rotating):
    aws.client("secretsmanager").delete_secret(SecretId="db")
    assert "is scheduled for deletion" in project.run("generate-params", *PROD, expect=2).stderr


def test_a_frozen_run_makes_no_call_and_plain_text_imports_no_fetcher(project, aws, wire, rotating):
    aws.put("/host", "a")
    write_manifest(project, "Db: {secret: db}\nHost: /host", APP)
    project.run("lock", *PROD)
    wire.calls.clear()
    copy(project, "--frozen")
    query, profiled = '{"env": "prod", "keys": "Host"}', {"PYTHONPROFILEIMPORTTIME": "1"}
    imports = project.run("external", stdin=query, env=profiled, fork=False).stderr
    assert "bridge.resolve.following" in imports and not re.search("boto|fetchers|bridge.estate.estate", imports)
    assert wire.calls == []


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


def is_locked_first(project, change):
    """Whether the source is a gap until `lock`, and then keeps its version. If not, it follows all along."""
    early = project.run("generate-params", *PROD, "--stack", "app", expect=None)
    if early.code:
        assert "has no entry for" in early.stderr
    project.run("lock", *PROD)
    first = copy(project, "--no-verify")
    change()
    assert (copy(project, "--no-verify") == first) == bool(early.code)
    return bool(early.code)


def parameter(logical_id, name=None):
    named = f", Name: {name}" if name else ""
    return f"\n  {logical_id}: {{Type: AWS::SSM::Parameter, Properties: {{Type: String, Value: x{named}}}}}"


@pytest.mark.parametrize(
    ("made", "value", "name", "is_locked"),
    [
        (parameter("Size"), "CFN-Size-abc", "${Arn}", False),
        (parameter("Size"), "CFN-Theirs-abc", "${Arn}", True),
        (parameter("Size"), "green", "/shop/${Arn}/host", True),
        (parameter("Host", "/shop/green/host"), "green", "/shop/${Arn}/host", False),
        (parameter("Host", "!Sub '/hosts/${Secret}'"), "vpc-1", "/hosts/${Arn}", False),
        (parameter("Host", "!Ref Secret"), "green", "/shop/${Arn}/host", True),
    ],
    ids=["generated", "generated-elsewhere", "by-hand", "named", "named-in-part", "any-name"],
)
def test_a_parameter_that_a_published_value_names_follows_only_if_code_sets_it(
    project, aws, made, value, name, is_locked
):
    write_reader(project, "key", DATA.replace("Resources:", f"Resources:{made}"))
    topic = TOPIC % f"!Sub '{{{{resolve:ssm:{name}}}}}'"
    project.write("app.yaml", f"Parameters: {{Arn: {{Type: String}}}}\nResources:{topic}")
    project.run("lock", *PROD)
    aws.put("/data/arn", value)
    aws.put(name := name.replace("${Arn}", value), "one")
    assert is_locked_first(project, lambda: aws.put(name, "two")) == is_locked


def test_a_third_stack_may_name_a_parameter_after_the_present_value(project, aws):
    write_reader(project, "key")
    project.replace("params.yaml", APP, APP + "  hosts: {template: hosts.yaml}\n")
    declared = "Parameters: {Arn: {Type: String}}\nResources:"
    project.write("hosts.yaml", declared + parameter("Host", "!Sub '/hosts/${Arn}'"))
    project.write("app.yaml", declared + TOPIC % "!Sub '{{resolve:ssm:/hosts/${Arn}}}'")
    project.run("lock", *PROD)
    aws.put("/data/arn", "vpc-1")
    aws.put("/hosts/vpc-1", "one")
    assert not is_locked_first(project, lambda: aws.put("/hosts/vpc-1", "two"))


@pytest.mark.parametrize(
    ("properties", "name"),
    [("Name: filled", "filled"), ("Description: empty", "Secret-one"), ("GenerateSecretString: {}", "theirs")],
)
def test_a_placeholder_and_a_secret_whose_arn_is_only_passed_on_are_locked(project, aws, properties, name):
    write_reader(project, "key", DATA.replace("GenerateSecretString: {}", properties))
    project.run("lock", *PROD)
    publish(aws, name)
    assert is_locked_first(project, lambda: aws.put_secret(name, "y"))


@pytest.mark.parametrize("lifecycle", ["", "lifecycle { ignore_changes = [secret_string] }"])
def test_a_roots_secret_with_a_name_prefix_follows_unless_it_is_a_placeholder(project, aws, lifecycle):
    write_reader(project, "key")
    project.replace("params.yaml", "  data: {template: data.yaml}", "terraform:\n  data: {dir: data}")
    project.write(
        "data/main.tf",
        f"""
        resource "aws_secretsmanager_secret" "db" {{ name_prefix = "db-" }}
        resource "aws_secretsmanager_secret_version" "db" {{
          secret_id     = aws_secretsmanager_secret.db.id
          secret_string = random_password.db.result
          {lifecycle}
        }}
        resource "aws_ssm_parameter" "arn" {{
          name  = "/data/arn"
          value = aws_secretsmanager_secret.db.arn
        }}
        """,
    )
    project.run("lock", *PROD)
    publish(aws, "db-2027")
    assert is_locked_first(project, lambda: aws.put_secret("db-2027", "y")) == bool(lifecycle)


def test_a_rotating_secret_that_a_published_value_names_is_no_gap(project, aws):
    write_reader(project, "key")
    project.run("lock", *PROD)
    aws.put("/data/arn", rotating_secret(aws)[0])
    first = stamps(copy(project))
    aws.put_secret("db", "two")
    assert stamps(copy(project)) != first


def test_a_name_from_a_locked_value_is_a_gap(project, aws):
    write_reader(project, "key", "Resources:" + TOPIC % "x")
    publish(aws, "theirs")
    project.write("app.yaml", (reader := project.read("app.yaml")).partition("Resources:")[0] + "Resources: {}")
    project.run("lock", *PROD)
    project.write("app.yaml", reader)
    assert "has no entry for secret:" in project.run("generate-params", *PROD, expect=2).stderr


@pytest.mark.parametrize("is_published", [True, False])
def test_workers_leave_the_calls_for_stamps_and_deployed_stacks_to_the_main_process(project, aws, is_published):
    write_reader(project, "key")
    if not is_published:
        aws.put("/host", "a")
        write_manifest(project, "Host: /host", APP)
        project.write("app.yaml", "Resources:" + TASK % "/host")
    project.run("lock", "--all")
    if is_published:
        publish(aws, "Secret-one")
    project.run("generate-params", "--all", "--jobs", "2")
    assert project.read("build/prod/us-east-1/app/template.yaml") == copy(project)
