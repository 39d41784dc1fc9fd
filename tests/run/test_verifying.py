"""A locked run checks what it hands out, and each stop names a way on that works."""

import json
import re

import pytest

from tests.support.manifests import write_manifest
from tests.support.replies import described_stack
from tests.support.wire import failure

PROD, LOCK = ("--env", "prod"), "locks/prod.us-east-1.json"
COPY = "build/prod/us-east-1/app/template.yaml"
CONSUMERS = """
    stacks:
      app: {template: app.yaml}
    terraform:
      api: {dir: api, variables: {held: %s}}
    """
NO_CREDENTIALS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
SKIP = "to skip the check, add --no-verify"


def write_stack(project, *texts, parameters=(), name="app.yaml"):
    """A template that holds each text on a line of its own, from line 6."""
    tags = "".join(f"        - {{Key: k{n}, Value: {text}}}\n" for n, text in enumerate(texts))
    declared = ", ".join(f"{parameter}: {{Type: String}}" for parameter in parameters)
    head = "Resources:\n  Topic:\n    Type: AWS::SNS::Topic\n    Properties:\n      Tags:"
    project.write(name, f"{head}{'' if texts else ' []'}\n{tags}Parameters: {{{declared}}}\n")


def write_estate(project, keys, *texts, parameters=(), variable):
    write_manifest(project, keys, CONSUMERS % variable)
    write_stack(project, *texts, parameters=parameters)
    project.write("api/main.tf", 'variable "held" {}\n')


def set_output(aws, value, *, stack="net"):
    """Another team's stack, with the output Vpc and the export net-vpc."""
    client = aws.client("cloudformation")
    client.delete_stack(StackName=stack)
    outputs = {"Vpc": {"Value": value, "Export": {"Name": f"{stack}-vpc"}}, "Zone": {"Value": "a"}}
    body = {"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}, "Outputs": outputs}
    client.create_stack(StackName=stack, TemplateBody=json.dumps(body))


def write_state(project, value, **fields):
    outputs = {"vpc": {"value": value, "type": "string", **fields}}
    project.write("other.tfstate", json.dumps({"version": 4, "outputs": outputs, "resources": []}))


def described(aws, **changes):
    secret = aws.client("secretsmanager").describe_secret(SecretId="db")
    return {name: secret[name] for name in ("ARN", "VersionIdsToStages")} | changes


def commands(result):
    return re.findall(r"`(parambridge [^`]+)`", result.stderr)


def calls(wire, run):
    wire.calls.clear()
    run()
    return sorted(call.action for call in wire.calls)


@pytest.fixture
def password(project, wire, aws):
    """A locked secret that a stack and a root read. Gives its version."""
    version = aws.put_secret("db", "old")
    write_estate(project, "Password: {secret: db}", "'{{resolve:secretsmanager:db}}'", variable="Password.version")
    project.run("lock", *PROD)
    return version


def secret_versions(project):
    """The version of the secret that each command hands out."""
    project.run("generate-params", *PROD)
    project.run("tfvars", *PROD)
    bodies = (
        project.read(COPY),
        project.external(env="prod", stack="app")["template_body"],
    )
    return {
        *(re.search(r"secretsmanager:db:.*:([\w-]+)}}", body)[1] for body in bodies),
        json.loads(project.read("build/prod/us-east-1/api.tfvars.json"))["held"],
        project.external(env="prod", root="api")["Password.version"],
    }


def test_a_secret_that_has_moved_stops_every_command_and_nothing_is_written(project, aws, password):
    aws.put_secret("db", "new")
    before = project.files()
    stop = (
        "Password: the locked version of the secret is no longer current\n"
        "  fix: run `parambridge update Password --env prod`; "
        "to keep what is locked, run `parambridge update Password --env prod --hold`; to skip the check, "
    )
    for place, *command in (
        ("app.yaml:6", "generate-params"),
        ("params.yaml:6", "tfvars"),
        ("params.yaml:6", "tfvars", "--check"),
    ):
        result = project.run(*command, *PROD, expect=2)
        assert (result.stdout, result.stderr) == ("", f"error: {place}: {stop}add --no-verify\n")
    printed = project.run("generate-params", *PROD, "--stdout", expect=2)
    assert printed.stdout == "" and printed.stderr.endswith(f"{stop}add --no-verify\n")
    for query in ({"keys": "Password"}, {"root": "api"}, {"stack": "app"}, {}):
        result = project.external(env="prod", **query, expect=2)
        assert result.stdout == "" and result.stderr.endswith(f": {stop}set PARAMBRIDGE_NO_VERIFY=1\n")
    assert project.files() == before
    assert "no longer current" in project.run("status", *PROD, "--pins-only", expect=1).stdout


@pytest.mark.parametrize("way", ["update", "hold"])
def test_update_deploys_the_new_secret_and_a_hold_the_old(project, aws, password, way):
    new = aws.put_secret("db", "new")
    update, hold = commands(project.run("generate-params", *PROD, expect=2))
    project.paste(update if way == "update" else hold)
    assert secret_versions(project) == {new if way == "update" else password}
    project.run("status", *PROD, "--pins-only")


def test_no_verify_and_frozen_hand_out_the_lock_with_no_call(project, aws, wire, password):
    aws.put_secret("db", "new")
    wire.calls.clear()
    query = json.dumps({"env": "prod"})
    for flag in ("--no-verify", "--frozen"):
        project.run("generate-params", *PROD, flag)
        project.run("tfvars", *PROD, flag)
    answers = [
        project.run("external", "--no-verify", stdin=query).json,
        project.run("external", stdin=query, env={"PARAMBRIDGE_NO_VERIFY": "1"}).json,
        project.external(env="prod", frozen="true"),
    ]
    project.run("generate-params", *PROD, env={"PARAMBRIDGE_NO_VERIFY": "true"})
    assert {answer["Password.version"] for answer in answers} == {password}
    assert password in project.read(COPY)
    assert wire.calls == []
    mistyped = project.run("generate-params", *PROD, env={"PARAMBRIDGE_NO_VERIFY": "ye"}, expect=2)
    assert "PARAMBRIDGE_NO_VERIFY must be true or false" in mistyped.stderr


def test_a_hold_is_not_offered_or_accepted_for_a_version_that_is_gone(project, aws, wire, password):
    new = aws.put_secret("db", "new")
    unheld = project.files()[LOCK]
    project.run("update", "Password", *PROD, "--hold")
    assert calls(wire, lambda: project.run("generate-params", *PROD)) == ["DescribeSecret", "GetCallerIdentity"]
    # AWS describes only the versions that have a stage, and moto all.
    replies = {"DescribeSecret": (200, described(aws, VersionIdsToStages={new: ["AWSCURRENT"]}))}
    wire.intercept = lambda call: replies.get(call.action)
    assert "ListSecretVersionIds" in calls(wire, lambda: project.run("generate-params", *PROD))
    replies["ListSecretVersionIds"] = 200, {"Versions": []}
    for _ in ("held", "not held"):
        assert commands(project.run("generate-params", *PROD, expect=2)) == ["parambridge update Password --env prod"]
        project.write(LOCK, unheld)


def recreate(aws, wire):
    aws.client("secretsmanager").delete_secret(SecretId="db", ForceDeleteWithoutRecovery=True)
    aws.put_secret("db", "new")


def rotate(aws, wire):
    reply = described(aws, RotationEnabled=True)
    wire.intercept = lambda call: (200, reply) if call.action == "DescribeSecret" else None


@pytest.mark.parametrize(
    ("change", "message"), [(recreate, "the secret was deleted and created again"), (rotate, "the secret now rotates")]
)
def test_a_secret_that_is_another_or_rotates_takes_an_update(project, aws, wire, password, change, message):
    change(aws, wire)
    stopped = project.run("generate-params", *PROD, expect=2)
    assert stopped.stderr.startswith(f"error: app.yaml:6: Password: {message}\n")
    (update,) = commands(stopped)
    project.replace("params.yaml", "Password.version", "Password.arn")
    project.paste(update)
    project.run("generate-params", *PROD)
    assert password not in project.read(COPY)


def test_a_secret_that_is_being_deleted_stops_the_run(project, aws, password):
    aws.client("secretsmanager").delete_secret(SecretId="db")
    assert project.run("tfvars", *PROD, expect=2).stderr == (
        "error: params.yaml:6: Password: the secret db in us-east-1 is scheduled for deletion\n"
        f"  fix: restore it with `aws secretsmanager restore-secret`, or name another; {SKIP}\n"
    )


def test_whoever_gets_only_a_secrets_arn_is_stopped_only_by_another_arn(project, aws, wire):
    aws.put_secret("db", "old")
    write_estate(project, "Password: {secret: db}", parameters=["PasswordArn"], variable="Password.arn")
    project.replace("params.yaml", "app.yaml}", "app.yaml, parameters: {PasswordArn: Password.arn}}")
    project.run("lock", *PROD)
    aws.put_secret("db", "new")
    for command in ("generate-params", "tfvars"):
        project.run(command, *PROD)
    recreate(aws, wire)
    for command in ("generate-params", "tfvars"):
        assert "created again" in project.run(command, *PROD, expect=2).stderr


def test_every_pinned_version_that_is_gone_is_reported_at_once_and_plain_text_is_not(project, aws):
    names = ("pinned", "passed", "numbered", "plain", "written", "behind")
    for name in names:
        aws.put(f"/{name}", "a", "b")
    keys = "Passed: {ssm: /passed, sensitive: true}\nNumbered: /numbered\nPlain: /plain"
    texts = ["'{{resolve:ssm:/pinned}}'", "'{{resolve:ssm:/written:1}}'", "'{{resolve:ssm:/behind}}'"]
    texts += ["!Sub '{{resolve:ssm:/numbered:${NumberedVersion}}}'"]
    write_estate(project, keys, *texts, parameters=["Passed", "NumberedVersion", "Plain"], variable="Plain")
    project.run("lock", *PROD)
    aws.put("/behind", "c")
    aws.client("ssm").delete_parameters(Names=[f"/{name}" for name in names[:-1]])
    aws.put("/pinned", "x")
    aws.put("/passed", "x", "y")
    stopped = project.run("generate-params", *PROD, expect=2)
    assert re.findall("error: (.*)", stopped.stderr) == [
        "params.yaml:6: Passed: /passed was deleted and created again, so version 2 is another value",
        "params.yaml:7: Numbered: /numbered was deleted",
        "app.yaml:6: /pinned in us-east-1 has no version 2; the latest is 1",
    ]
    project.run("tfvars", *PROD)
    assert project.external(env="prod", keys="Plain,Numbered")["Plain"] == "b"
    assert "Passed: /passed was deleted" in project.external(env="prod", keys="Passed", expect=2).stderr

    aws.put("/numbered", "x", "y", "z")
    for name in ("/passed", "/pinned"):
        aws.put(name, "y", "z")  # past the old number, which a deployed stack could not tell from the new
    for command in commands(project.run("generate-params", *PROD, expect=2)):
        project.paste(command)
    project.run("generate-params", *PROD)
    assert "{{resolve:ssm:/pinned:3}}" in project.read(COPY)


def test_a_stale_secret_is_reported_together_with_the_runs_other_problems(project, aws, password):
    aws.put_secret("db", "new")
    project.replace("app.yaml", "Parameters: {}", "Parameters: {Unbound: {Type: String}}")
    stopped = project.run("generate-params", *PROD, expect=2).stderr
    assert "no value is bound to the parameter Unbound" in stopped and "no longer current" in stopped


def test_with_no_stacks_the_references_and_outputs_among_the_keys_are_checked(project, aws):
    aws.put_secret("db", "old")
    set_output(aws, "vpc-1")
    write_manifest(project, "Password: {secret: db}\nVpc: {stack_output: net.Vpc}")
    project.run("lock", *PROD)
    project.run("generate-params", *PROD)
    aws.put_secret("db", "new")
    set_output(aws, "vpc-2")
    for flags in ((), ("--stdout",)):
        stopped = project.run("generate-params", *PROD, *flags, expect=2).stderr
        assert re.findall(r"error: (\S+ \w+)", stopped) == ["params.yaml:6: Password", "params.yaml:7: Vpc"]


@pytest.mark.parametrize(
    "source", ["stack_output: net.Vpc", "export: net-vpc", "terraform_output: vpc, state: other.tfstate"]
)
def test_another_teams_output_that_has_changed_takes_an_update_or_a_hold(project, aws, wire, source):
    def publish(value):
        set_output(aws, value)
        write_state(project, value)

    def handed_out():
        project.run("generate-params", *PROD)
        return {project.parameters("app", "prod")["Vpc"], project.external(env="prod", keys="Vpc")["Vpc"]}

    publish("vpc-1")
    write_estate(project, f"Vpc: {{{source}}}", parameters=["Vpc"], variable="Vpc")
    project.run("lock", *PROD)
    publish("vpc-2")
    stopped = project.run("generate-params", *PROD, expect=2)
    assert re.match(r"error: params.yaml:6: Vpc: the \w+ \S+ has changed since it was locked\n", stopped.stderr)
    assert project.run("tfvars", *PROD, expect=2).stderr == stopped.stderr
    update, hold = commands(stopped)
    project.paste(hold)
    wire.calls.clear()
    assert (handed_out(), wire.calls) == ({"vpc-1"}, [])
    project.paste(update)
    assert handed_out() == {"vpc-2"}


def test_an_output_that_is_gone_can_be_held_and_one_that_is_now_sensitive_cannot(project, aws):
    set_output(aws, "vpc-1")
    write_state(project, "vpc-1")
    write_manifest(project, "Vpc: {stack_output: net.Vpc}\nOther: {terraform_output: vpc, state: other.tfstate}")
    project.run("lock", *PROD)
    aws.client("cloudformation").delete_stack(StackName="net")
    write_state(project, "vpc-1", sensitive=True)
    stopped = project.external(env="prod", keys="Vpc,Other", expect=2)
    assert "Other: the output vpc of other.tfstate is sensitive" in stopped.stderr
    assert commands(stopped) == ["parambridge update Vpc --env prod --hold"]
    project.paste(commands(stopped)[0])
    assert project.external(env="prod", keys="Vpc")["Vpc"] == "vpc-1"


def test_the_outputs_of_a_stack_in_mid_update_cannot_be_checked(project, aws, wire):
    set_output(aws, "vpc-1")
    write_estate(project, "Vpc: {stack_output: net.Vpc}", parameters=["Vpc"], variable="Vpc")
    project.run("lock", *PROD)
    updating = described_stack("net", "UPDATE_IN_PROGRESS", outputs={"Vpc": "vpc-1"})
    wire.intercept = lambda call: updating if call.action == "DescribeStacks" else None
    assert project.run("generate-params", *PROD, expect=2).stderr == (
        "error: params.yaml:6: Vpc: the stack net in us-east-1 is UPDATE_IN_PROGRESS, "
        "so its outputs cannot be trusted\n"
        f"  fix: wait until it has finished; {SKIP}\n"
    )


def test_a_source_that_is_gone_is_updated_by_its_path_or_to_its_default(project, aws):
    for name in ("/flags/a", "/flags/b"):
        aws.put(name, "x", type="SecureString")
    set_output(aws, "vpc-1")
    write_manifest(project, "Flags: {ssm_path: /flags}\nVpc: {stack_output: net.Vpc, default: none}")
    project.run("lock", *PROD)
    aws.client("ssm").delete_parameter(Name="/flags/a")
    aws.client("cloudformation").delete_stack(StackName="net")
    by_path, to_default, _ = commands(project.external(env="prod", keys="*", expect=2))
    assert (by_path, to_default) == ("parambridge update Flags --env prod", "parambridge update Vpc --env prod")
    project.paste(f"{by_path} && {to_default}")
    result = project.external(env="prod", keys="*")
    assert (result["Vpc"], "FlagsA.ref" in result, "FlagsB.ref" in result) == ("none", False, True)


@pytest.mark.parametrize(("way", "expected"), [(0, "vpc-1"), (1, "none")], ids=["update", "hold"])
def test_a_default_is_not_handed_out_for_an_output_that_has_appeared(project, aws, way, expected):
    keys = "Vpc: {stack_output: net.Vpc, default: none}\nSize: {ssm: /size, default: small}"
    write_estate(project, keys, parameters=["Vpc", "Size"], variable="Vpc")
    project.run("lock", *PROD)
    aws.put("/size", "large")
    project.run("generate-params", *PROD)
    set_output(aws, "vpc-1")
    stopped = project.run("generate-params", *PROD, expect=2)
    assert re.findall("error: (.*)", stopped.stderr) == [
        "params.yaml:6: Vpc: the output net.Vpc has appeared since it was locked"
    ]
    assert "has appeared" in project.run("tfvars", *PROD, expect=2).stderr
    assert "has appeared" in project.external(env="prod", keys="Vpc", expect=2).stderr
    assert "has appeared" in project.run("status", *PROD, "--pins-only", expect=1).stdout
    project.paste(commands(stopped)[way])
    project.run("generate-params", *PROD)
    assert project.parameters("app", "prod") == {"Vpc": expected, "Size": "small"}
    project.run("status", *PROD, "--pins-only")


def test_the_check_reaches_a_nested_stack_sams_globals_a_set_reference_and_another_region(project, aws):
    far, names = aws.client("secretsmanager", "eu-west-1"), ("nested", "global", "set")
    far.create_secret(Name="far", SecretString="old")
    for name in names:
        aws.put_secret(name, "old")
    aws.put("/db/password", "old")
    stacks = "stacks:\n  app: {template: top.yaml, pin_secrets: true}"
    write_manifest(project, "Far: {secret: far, region: eu-west-1}", stacks)
    project.write(
        "top.yaml",
        """
        Transform: AWS::Serverless-2016-10-31
        Parameters: {Far: {Type: String}, Given: {Type: String}}
        Globals: {Function: {Environment: {Variables: {A: '{{resolve:secretsmanager:global}}', B: !Ref Given}}}}
        Resources:
          Api: {Type: 'AWS::Serverless::Function', Properties: {InlineCode: x, Handler: a.b, Runtime: python3.12}}
          Child: {Type: 'AWS::CloudFormation::Stack', Properties: {TemplateURL: app.yaml}}
        """,
    )
    write_stack(project, "'{{resolve:secretsmanager:nested}}'", "!Ref Typed", parameters=["Typed"])
    project.replace("app.yaml", "Type: String", "Type: 'AWS::SSM::Parameter::Value<String>', Default: /db/password")
    flags = (*PROD, "--set", "Given={{resolve:secretsmanager:set}}")
    project.run("lock", *flags)
    far.put_secret_value(SecretId="far", SecretString="new")
    for name in names:
        aws.put_secret(name, "new")
    aws.client("ssm").delete_parameter(Name="/db/password")
    stopped = project.run("generate-params", *flags, expect=2).stderr
    assert sorted(re.findall(r"error: \S+ ([\w/]+)", stopped)) == ["/db/password", "Far", "global", "nested", "set"]
    assert "5 values (5 broken)" in project.run("status", *flags, "--pins-only", expect=1).stdout


def test_a_secret_with_no_key_is_held_by_its_name(project, aws):
    version = aws.put_secret("db", "old")
    write_manifest(project, "{}", "stacks:\n  app: {template: app.yaml, pin_secrets: true}")
    write_stack(project, "'{{resolve:secretsmanager:db}}'")
    project.run("lock", *PROD)
    aws.put_secret("db", "new")
    project.paste(commands(project.run("generate-params", *PROD, expect=2))[1])
    project.run("generate-params", *PROD)
    assert version in project.read(COPY)


def test_an_output_is_checked_where_it_goes_into_user_data_or_a_name(project, aws):
    set_output(aws, "vpc-1")
    aws.put("/vpc-1/host", "a")
    aws.put("/vpc-2/host", "b")
    keys = "Vpc: {stack_output: net.Vpc}\nBoot: {user_data: boot.sh}"
    name = "!Sub ['{{resolve:ssm:/${V}/host}}', {V: !ImportValue net-vpc}]"
    write_estate(project, keys, name, variable="Boot")
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Vpc }}\n")
    project.run("lock", *PROD)
    set_output(aws, "vpc-2")
    assert "Vpc: the output net.Vpc has changed" in project.external(env="prod", keys="Boot", expect=2).stderr
    stopped = project.run("generate-params", *PROD, expect=2)
    assert stopped.stderr.startswith("error: app.yaml:6: the export net-vpc has changed since it was locked\n")
    project.paste(commands(stopped)[0])
    project.run("generate-params", *PROD)
    assert "/host:1}}" in project.read(COPY)


def write_task(project, keys, *sources):
    write_manifest(project, keys, "stacks:\n  app: {template: t.json, restart: [Task]}")
    secrets = [{"Name": f"S{number}", "ValueFrom": source} for number, source in enumerate(sources)]
    container = {"Name": "app", "Image": "app", "Secrets": secrets}
    task = {"Type": "AWS::ECS::TaskDefinition", "Properties": {"ContainerDefinitions": [container]}}
    project.write("t.json", json.dumps({"Resources": {"Task": task}}))


def test_a_stamp_is_not_made_from_a_source_that_was_created_again(project, aws, wire):
    aws.put("/token", "old", type="SecureString")
    aws.put_secret("db", "old")
    by_name = described(aws)["ARN"][: -len("-AbCdEf")]
    write_task(project, "Password: {secret: db}", "/token", by_name)
    project.run("lock", *PROD)
    project.run("generate-params", *PROD)
    old = project.read("build/prod/us-east-1/app/template.json")
    aws.client("ssm").delete_parameter(Name="/token")
    aws.put("/token", "new", type="SecureString")
    recreate(aws, wire)
    stopped = project.run("generate-params", *PROD, expect=2)
    assert stopped.stderr.count("deleted and created again") == 2
    project.run("status", *PROD, "--pins-only", expect=1)
    project.paste(" && ".join(commands(stopped)))
    project.run("generate-params", *PROD)
    assert project.read("build/prod/us-east-1/app/template.json") != old
    project.run("status", *PROD, "--pins-only")


@pytest.mark.parametrize(("pin", "status"), [("true", 2), ("false", 0)])
def test_a_secret_that_only_a_stamp_reads_stops_the_run_if_it_is_pinned(project, aws, pin, status):
    aws.put_secret("db", "old")
    write_task(project, f"Password: {{secret: db, pin: {pin}}}", described(aws)["ARN"])
    project.run("lock", *PROD)
    aws.put_secret("db", "new")
    project.run("generate-params", *PROD, expect=status)
    project.run("status", *PROD, "--pins-only", expect=min(status, 1))


def test_the_check_costs_one_call_for_ten_pins_and_one_for_a_secret_or_a_stack(project, aws, wire):
    for number in range(20):
        aws.put(f"/p{number}", "a")
    aws.put("/plain", "a")
    aws.put_secret("db", "old")
    set_output(aws, "vpc-1")
    keys = "Password: {secret: db}\nVpc: {stack_output: net.Vpc}\nZone: {stack_output: net.Zone}\nPlain: /plain"
    write_manifest(project, keys, "stacks:\n  one: {template: app.yaml}\n  two: {template: app.yaml}")
    pins = [f"'{{{{resolve:ssm:/p{number}}}}}'" for number in range(20)]
    write_stack(project, *pins, "'{{resolve:secretsmanager:db}}'", parameters=["Password", "Vpc", "Zone", "Plain"])
    project.run("lock", *PROD)
    expected = ["DescribeSecret", "DescribeStacks", "GetCallerIdentity", "GetParameters", "GetParameters"]
    assert calls(wire, lambda: project.run("generate-params", *PROD)) == expected
    asked = [name for call in wire.named("GetParameters") for name in call.body["Names"]]
    assert sorted(asked) == sorted(f"/p{number}:1" for number in range(20))


@pytest.fixture
def published(project, aws, password):
    """Beside the secret, the lock has the plain Host, and Vpc, which the manifest's stack net publishes."""
    aws.put("/host", "db-1")
    set_output(aws, "vpc-1", stack="net-prod")
    project.replace("params.yaml", "parameters:\n", "parameters:\n  Host: /host\n  Vpc: {stack_output: net-prod.Vpc}\n")
    project.replace("params.yaml", "stacks:\n", "stacks:\n  net: {template: net.yaml, name: 'net-${env}'}\n")
    project.write("net.yaml", "Resources: {Topic: {Type: 'AWS::SNS::Topic'}}\nOutputs: {Vpc: {Value: vpc-1}}\n")
    project.run("lock", *PROD)


@pytest.mark.parametrize("query", [{"keys": "Host"}, {"keys": "Host,Password,Vpc", "frozen": "true"}], ids=str)
def test_plain_text_and_a_frozen_query_do_not_load_boto3(project, wire, published, query):
    wire.calls.clear()
    stdin = json.dumps({"env": "prod", **query})
    result = project.run("external", stdin=stdin, env={"PYTHONPROFILEIMPORTTIME": "1"}, fork=False)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "bridge.run.verifying" in imported and not imported & {"boto3", "botocore", "click"}
    assert (result.json["Host"], wire.calls) == ("db-1", [])


def test_no_verify_still_follows_a_publisher_and_what_follows_is_read_once(project, aws, wire, published):
    set_output(aws, "vpc-2", stack="net-prod")
    assert calls(wire, lambda: project.external(env="prod", keys="Vpc")) == ["DescribeStacks", "GetCallerIdentity"]
    aws.put_secret("db", "new")
    query = json.dumps({"env": "prod", "keys": "Vpc,Password"})
    assert project.run("external", "--no-verify", stdin=query).json["Vpc"] == "vpc-2"


def test_a_run_with_no_credentials_stops_and_says_how_to_go_on(project, password):
    stopped = project.run("generate-params", *PROD, env=NO_CREDENTIALS, expect=2).stderr
    assert stopped.startswith("error: no AWS credentials were found\n")
    assert stopped.endswith(
        "error: app.yaml:6: the lock could not be checked against AWS for Password\n"
        "  fix: correct the error above, or add --no-verify to skip the check; with --frozen, no call is made at all\n"
    )
    assert not (project.folder / "build").exists()
    for flag in ("--no-verify", "--frozen"):
        project.run("generate-params", *PROD, flag, env=NO_CREDENTIALS)


def test_a_run_that_is_denied_or_in_another_account_stops(project, wire, password):
    wire.intercept = lambda call: failure("AccessDeniedException") if call.action == "DescribeSecret" else None
    denied = project.run("tfvars", *PROD, expect=2).stderr
    assert "access denied: secretsmanager:DescribeSecret" in denied and "add --no-verify" in denied
    for name in project.files():
        project.write(name, project.read(name).replace("123456789012", "210987654321").encode())
    wire.calls.clear()
    assert "but the credentials are for account 123456789012" in project.external(env="prod", expect=2).stderr
    assert [call.action for call in wire.calls] == ["GetCallerIdentity"]


def test_frozen_is_not_advised_where_a_published_value_is_read(project, wire, published):
    wire.intercept = lambda call: failure("AccessDeniedException") if call.action == "DescribeSecret" else None
    assert "frozen" in project.external(env="prod", keys="Password", expect=2).stderr
    denied = project.external(env="prod", keys="Password,Vpc", expect=2).stderr
    assert "PARAMBRIDGE_NO_VERIFY=1" in denied and "frozen" not in denied

    query = json.dumps({"env": "prod", "keys": "Password,Vpc"})
    stopped = project.run("external", stdin=query, env=NO_CREDENTIALS, expect=2).stderr
    assert re.findall("error: (.*)", stopped) == [
        "no AWS credentials were found",
        "params.yaml:7: Vpc follows its publisher, stack net, and could not be read",
    ]
    assert "frozen" not in stopped and "VERIFY" not in stopped


def test_a_query_can_do_without_the_environments_profile(project, password):
    project.replace("params.yaml", "locked: true", "locked: true, profile: laptop")
    assert "there is no AWS profile named laptop" in project.external(env="prod", expect=2).stderr
    result = project.run("external", stdin='{"env": "prod"}', env={"PARAMBRIDGE_NO_PROFILE": "1"})
    assert result.json["Password.version"] == password
    project.run("generate-params", *PROD, env={"PARAMBRIDGE_NO_PROFILE": "1"})


def test_workers_build_and_the_main_process_checks_and_follows(project, aws, published):
    plain = '  other: {regions: [us-east-1], locked: true, account: "123456789012"}\nparameters:'
    project.replace("params.yaml", "parameters:", plain)
    project.replace("params.yaml", "{stack_output: net-prod.Vpc}", "{stack_output: 'net-${env}.Vpc'}")
    set_output(aws, "vpc-1", stack="net-other")
    project.replace("params.yaml", "name: 'net-${env}'", "name: 'net-${env}', environments: [prod]")
    project.replace("app.yaml", "Parameters: {}", "Parameters: {Vpc: {Type: String}}")
    both = ("--env", "other", *PROD, "--jobs", "2")
    project.run("lock", *both)
    for stack in ("net-other", "net-prod"):
        set_output(aws, "vpc-2", stack=stack)
    aws.put_secret("db", "new")
    stopped = project.run("generate-params", *both, expect=2)
    assert stopped == project.run("generate-params", *both[:-1], "1", expect=2)
    assert commands(stopped)[::2] == [
        "parambridge update Vpc --env other",
        "parambridge update Password --env other",
        "parambridge update Password --env prod",
    ]
    for hold in commands(stopped)[1::2]:
        project.paste(hold)
    project.run("generate-params", *both)
    assert [project.parameters("app", env)["Vpc"] for env in ("other", "prod")] == ["vpc-1", "vpc-2"]


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_a_run_that_waits_shows_the_cycle_only_while_all_of_its_values_wait(project, aws, env):
    write_manifest(project, "A: /a\nB: /b", "stacks:\n  a: {template: a.yaml}\n  b: {template: b.yaml}")
    for name, other in (("a", "B"), ("b", "A")):
        made = f"{{Type: AWS::SSM::Parameter, Properties: {{Name: /{name}, Type: String, Value: !Ref {other}}}}}"
        project.write(f"{name}.yaml", f"Parameters:\n  {other}: {{Type: String}}\nResources:\n  Made: {made}\n")
    aws.put("/b", "first")
    project.run("lock", *PROD)
    command = ("generate-params", "--env", env, "--stack", "b")
    waiting = project.run(*command, expect=2).stderr
    assert "deploy stack a first" in waiting and "cycle" not in waiting
    aws.client("ssm").delete_parameter(Name="/b")
    for stopped in (project.run(*command, expect=2), project.external(env=env, stack="b", expect=2)):
        assert re.search(r"has a cycle: stack b needs .*/a from stack a .*; stack a needs .*/b from", stopped.stderr)
