"""A stack that runs with other values than its template's defaults, through the commands."""

import json

import pytest

from tests.support.deploying import deploy_stack
from tests.support.environment import tool
from tests.support.manifests import write_manifest
from tests.support.project import execute
from tests.support.replies import described_stack
from tests.support.status import STACK, TYPED, report, states, template

DEFAULTS = ["Stage: {Type: String, Default: dev}", "Count: {Type: Number, Default: 1}"]
TEMPLATE = template("!Sub '{{resolve:ssm:/${Stage}/db}}'", "!Ref Count", parameters=DEFAULTS)
BOUND = "stacks:\n  app: {template: app.yaml, parameters: {Stage: {value: prod}}}\n"


def running(aws, project, env, text=TEMPLATE, **parameters):
    """The stack as it was deployed without parambridge."""
    aws.put("/dev/db", "dev-db")
    aws.put("/prod/db", "prod-db")
    project.write("app.yaml", text)
    write_manifest(project, "{}", STACK)
    rows = [{"ParameterKey": name, "ParameterValue": value} for name, value in parameters.items()]
    deploy_stack(aws, project, "app", env, template=text, parameters=rows)


def stop(env, name="Stage", holds="has another value"):
    return f"app.yaml:2: a pin depends on the Default of {name}, and the deployed stack app-{env} {holds}"


@pytest.mark.parametrize(("env", "first"), [("dev", "generate-params"), ("prod", "lock")])
def test_it_stops_over_stage_and_once_that_is_bound_count_stays(ministack, project, env, first):
    running(ministack, project, env, Stage="prod", Count="20")
    before = project.files()
    refused = project.run(first, "--env", env, expect=2).stderr
    assert stop(env) in refused and "write `Stage: {value: ...}` under the `parameters` of stack app" in refused
    assert "Count" not in refused and project.files() == before

    write_manifest(project, "{}", BOUND)
    project.run(first, "--env", env)
    project.run("generate-params", "--env", env, "--format", "deploy")
    folder = f"build/{env}/us-east-1/app"
    assert json.loads(project.read(f"{folder}/params.json")) == ["Stage=prod"]
    flags = ["--template-file", f"{folder}/template.yaml", "--parameter-overrides", f"file://{folder}/params.json"]
    deploy = [tool("awscli/bin/aws"), "cloudformation", "deploy", "--region", "us-east-1", "--stack-name", f"app-{env}"]
    execute([*deploy, *flags], cwd=project.folder)
    (stack,) = ministack.client("cloudformation").describe_stacks()["Stacks"]
    held = {each["ParameterKey"]: each["ParameterValue"] for each in stack["Parameters"]}
    assert (held["Stage"], held["Count"]) == ("prod", "20")

    assert states(report(project, env=env, expect=1))["app.Count"] == ("differs", "app differs")
    write_manifest(project, "{}", BOUND.replace("parameters:", "supplied: Count, parameters:"))
    assert "app.Count" not in states(report(project, env=env, expect=0))


def test_update_and_a_stack_query_stop_too(aws, project):
    running(aws, project, "dev", Stage="prod")
    assert stop("dev") in project.external(env="dev", stack="app", expect=2).stderr
    assert stop("dev") in project.run("update", "--env", "dev", expect=2).stderr
    assert json.loads(project.external(env="dev", stack="app", set='{"Stage": "prod"}')["parameters"]) == {
        "Stage": "prod"
    }


@pytest.mark.parametrize(
    ("declaration", "value", "other"),
    [
        ("{Type: String, Default: dev}", "!Sub '{{resolve:ssm:/${P}/db}}'", "prod"),
        ("{Type: String, Default: '{{resolve:ssm:/dev/db}}'}", "!Ref P", "{{resolve:ssm:/prod/db}}"),
    ],
    ids=["in a name", "a reference"],
)
def test_what_an_earlier_copy_passed_is_no_other_value(ministack, project, declaration, value, other):
    text = template(value, parameters=[f"P: {declaration}"])
    running(ministack, project, "prod", text, P=other)
    assert stop("prod", "P") in project.run("lock", "--env", "prod", expect=2).stderr
    default = declaration.partition("Default: ")[2][:-1].strip("'")
    running(ministack, project, "prod", text, P=default)
    for newer in ("second", "third"):
        project.run("update", "--env", "prod")
        project.run("generate-params", "--env", "prod")
        deploy_stack(ministack, project, "app", "prod")
        ministack.put("/dev/db", newer)


@pytest.mark.parametrize(
    ("shown", "resolved", "code"), [("/prod/db", "prod-db", 2), ("/dev/db", "older", 0), ("older", None, 0)]
)
def test_a_typed_parameter_is_compared_by_the_name_that_it_reads(aws, wire, project, shown, resolved, code):
    """No emulator shows a name beside its resolved value, as AWS does. An earlier copy passed only a value."""
    aws.put("/dev/db", "dev-db")
    project.write("app.yaml", template("!Ref P", parameters=[f"P: {{Type: {TYPED}, Default: /dev/db}}"]))
    write_manifest(project, "{}", STACK)
    reply = described_stack("app-prod", "UPDATE_COMPLETE", parameters={"P": shown}, resolved={"P": resolved})
    wire.intercept = lambda call: reply if call.action == "DescribeStacks" else None
    assert (stop("prod", "P") in project.run("lock", "--env", "prod", expect=code).stderr) == bool(code)


@pytest.mark.parametrize(("kind", "default"), [("String", "{{resolve:ssm:/dev/db}}"), (TYPED, "/dev/db")])
def test_a_default_that_is_no_longer_pinned_replaces_its_last_pin(ministack, project, kind, default):
    running(ministack, project, "prod", template("!Ref P", parameters=[f"P: {{Type: {kind}, Default: '{default}'}}"]))
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    deploy_stack(ministack, project, "app", "prod")
    write_manifest(project, "{}", "stacks:\n  app: {template: app.yaml, unpinned: [/dev/db]}\n")
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    assert project.parameters("app", "prod") == {"P": default}


@pytest.mark.parametrize(("value", "code"), [("'{{resolve:ssm:/prod/db}}'", 2), ("plain", 0), (None, 0)])
def test_a_default_that_switches_a_nested_stacks_references_off_is_checked(aws, project, value, code):
    text = template(parameters=["Use: {Type: String, Default: never}"])
    running(aws, project, "prod", text, Use="always")
    child = "  Child: {Type: AWS::CloudFormation::Stack, Condition: C, Properties: {TemplateURL: child.yaml}}\n"
    text = text.replace("Resources:\n", f"Conditions: {{C: !Equals [!Ref Use, always]}}\nResources:\n{child}")
    project.write("app.yaml", text)
    if value:
        project.write("child.yaml", template(value))
    assert (stop("prod", "Use") in project.run("lock", "--env", "prod", expect=code).stderr) == bool(code)


def test_a_cdk_stack_follows_the_same_rules(aws, project):
    def deploy(path, **parameters):
        rows = [{"ParameterKey": name, "ParameterValue": value} for name, value in parameters.items()]
        deploy_stack(aws, project, "web", "dev", name="Web", template=project.read(path), parameters=rows)

    aws.put("/dev/db", "dev-db")
    topic = {"Type": "AWS::SNS::Topic", "Properties": {"DisplayName": {"Fn::Sub": "{{resolve:ssm:/${Stage}/db}}"}}}
    declared = {"Stage": {"Type": "String", "Default": "dev"}, "Count": {"Type": "Number", "Default": "1"}}
    project.write("cdk.out/Web.template.json", json.dumps({"Parameters": declared, "Resources": {"T": topic}}))
    stack = {
        "type": "aws:cloudformation:stack",
        "environment": "aws://unknown-account/unknown-region",
        "properties": {"templateFile": "Web.template.json"},
    }
    project.write("cdk.out/manifest.json", json.dumps({"version": "36.0.0", "artifacts": {"Web": stack}}))
    write_manifest(project, "{}", "stacks:\n  web: {cdk: cdk.out, environments: [dev]}\n")
    deploy("cdk.out/Web.template.json", Stage="prod")
    refused = project.run("generate-params", "--env", "dev", expect=2).stderr
    assert "the Default of Stage, and the deployed stack Web has another value" in refused

    deploy("cdk.out/Web.template.json", Stage="dev")
    project.run("generate-params", "--env", "dev")
    deploy("build/dev/us-east-1/web/cdk.out/Web.template.json", Count="20")
    project.run("generate-params", "--env", "dev")
    found = states(report(project, env="dev", expect=1))
    assert [name for name, state in found.items() if state[0] != "ok"] == ["web/Web.Count"]


def test_a_no_echo_default_that_a_pin_depends_on_cannot_be_confirmed(aws, project):
    running(aws, project, "dev", TEMPLATE.replace("Default: dev", "Default: dev, NoEcho: true"), Stage="hunter2")
    refused = project.run("generate-params", "--env", "dev", expect=2).stderr
    assert stop("dev", holds="hides its value") in refused and "hunter2" not in refused


@pytest.mark.parametrize(
    ("kind", "spelled", "meant"), [("String", "{{resolve:ssm:%s}}", "reference"), (TYPED, "%s", "name")]
)
def test_a_no_echo_default_that_is_pinned_replaces_no_deployed_password(ministack, project, kind, spelled, meant):
    declared = f"P: {{Type: {kind}, NoEcho: true, Default: '{spelled % '/dev/db'}'}}"
    running(ministack, project, "prod", template("!Ref P", parameters=[declared]), P=spelled % "/prod/db")
    before, refused = project.files(), project.run("lock", "--env", "prod", expect=2).stderr
    assert stop("prod", "P", "hides its value") in refused and f"with the {meant} that is meant" in refused
    assert project.files() == before
    write_manifest(project, "{}", BOUND.replace("Stage: {value: prod}", f"P: {{value: '{spelled % '/prod/db'}'}}"))
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    assert project.parameters("app", "prod") == {"P": "{{resolve:ssm:/prod/db:1}}"}


def test_only_a_stack_that_relies_on_a_default_is_read_and_a_denial_stops(aws, wire, project):
    running(aws, project, "dev")
    denied = "<ErrorResponse><Error><Code>AccessDenied</Code><Message>no</Message></Error></ErrorResponse>"
    wire.intercept = lambda call: (403, denied) if call.action == "DescribeStacks" else None
    refused = project.run("generate-params", "--env", "dev", expect=2).stderr
    assert "app.yaml:2: a pin depends on the Default of Stage, and the stack cannot be checked" in refused
    assert "cloudformation:DescribeStacks" in refused and "or bind Stage under the `parameters` of stack app" in refused
    write_manifest(project, "{}", BOUND)
    project.run("generate-params", "--env", "dev")
    assert len(wire.named("DescribeStacks")) == 1


def test_terraform_must_be_given_a_supplied_parameter(aws, project):
    project.write("app.yaml", template(parameters=DEFAULTS))
    write_manifest(project, "{}", "stacks:\n  app: {template: app.yaml, supplied: Count}\n")
    refused = project.external(env="dev", stack="app", expect=2).stderr
    assert "app.yaml:3: Count of stack app is left to the pipeline, and Terraform keeps no previous value" in refused
    assert project.external(env="dev", stack="app", set='{"Count": "2"}')["parameters"] == '{"Count": "2"}'


def test_a_key_that_feeds_a_no_echo_parameter_is_not_locked(aws, project):
    aws.put("/app/master", "hunter2")
    project.write("app.yaml", template("!Ref Master", parameters=["Master: {Type: String, NoEcho: true}"]))
    write_manifest(project, "Master: /app/master", STACK)
    before = project.files()
    refused = project.run("lock", "--env", "prod", expect=2)
    assert "sensitive: true" in refused.stderr and "hunter2" not in repr(refused) and project.files() == before


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_status_shows_no_credential_that_is_given_or_deployed(aws, project, format):
    names = ["DbPassword: {Type: String}", "Url: {Type: String}", "Dsn: {Type: String, Default: none}"]
    url = "postgres://app:hunter2@db/x"
    running(aws, project, "dev", template(parameters=names), DbPassword="hunter2", Url=url, Dsn=url)
    given = ["--set", "DbPassword=hunter3", "--set", "Url=plain"]
    result = project.run("status", "--env", "dev", "--format", format, *given, expect=1)
    assert all(f"app.{name}" in result.stdout for name in ("DbPassword", "Url", "Dsn"))
    assert "hunter" not in repr(result)


def test_a_locked_run_checks_a_default_that_only_a_value_that_waited_rests_on(aws, project):
    running(aws, project, "prod", Stage="prod")
    aws.client("ssm").delete_parameter(Name="/dev/db")
    made = "{Type: AWS::SSM::Parameter, Properties: {Name: /dev/db, Type: String, Value: dev-db}}"
    project.write("db.yaml", f"Resources:\n  Host: {made}\n")
    write_manifest(project, "{}", "stacks:\n  app: {template: app.yaml}\n  db: {template: db.yaml}\n")
    project.run("lock", "--env", "prod")
    aws.put("/dev/db", "dev-db")
    assert stop("prod") in project.run("generate-params", "--env", "prod", expect=2).stderr
