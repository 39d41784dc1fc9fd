import json
from textwrap import dedent, indent

import pytest
from cfnlint.decode.cfn_yaml import loads
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.building import ENTRIES, asked, build, copy_of, reasons, said
from tests.support.fake_source import ACCOUNT, FakeSource, parameter, secret

ARN = f"arn:aws:secretsmanager:us-east-1:{ACCOUNT}:secret:app/db-AbCdEf"
PARAMETER_ARN = "arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/app/token"
RESTART = "restart: Web*"
MOVED = {"ssm:/app/token": parameter(version=6, type="SecureString")}


def task(value_from="/app/token", more="", name="Web"):
    container = f"- Name: app\n  Secrets:\n    - {{Name: A, ValueFrom: {value_from}}}\n{indent(dedent(more), '  ')}"
    return (
        f"  {name}:\n    Type: AWS::ECS::TaskDefinition\n    Properties:\n      ContainerDefinitions:\n"
        f"{indent(container.rstrip(), ' ' * 8)}\n"
    )


def container(text):
    return json.loads(json.dumps(loads(text)))["Resources"]["Web"]["Properties"]["ContainerDefinitions"][0]


@pytest.mark.parametrize(
    ("value_from", "keys", "address"),
    [
        ("/app/token", "", "ssm:/app/token"),
        (f"!Sub '{PARAMETER_ARN}'", "", "ssm:/app/token"),
        ("'arn:aws:ssm:eu-west-1:210987654321:parameter/a'", "", "ssm:arn:aws:ssm:eu-west-1:210987654321:parameter/a"),
        (f"'{ARN}'", "", f"secret:{ARN}"),
        (f"'{ARN}:password::'", "Db: {secret: app/db}", "secret:app/db"),
        (f"'{ARN}:password:AWSPREVIOUS:'", "Db: {secret: app/db}", "secret:app/db?stage=AWSPREVIOUS"),
    ],
)
def test_what_a_container_reads_is_locked_and_stays_as_written(project, value_from, keys, address):
    source = FakeSource(ENTRIES, lambda each: secret("app/db") if each.kind == "secret" else parameter())
    built = build(project, "Resources:\n" + task(value_from), keys=keys, source=source)
    assert asked(source) == [address] == [str(each.address) for each in built.startup_values]
    stamp = {"Name": "PARAMBRIDGE_STAMP", "Value": built.startup_values[0].stamp}
    assert container(copy_of(built)) == {**container(project.read("t.yaml")), "Environment": [stamp]}


def test_a_move_changes_only_the_task_definitions_under_restart_that_read_it(project):
    others = task(name="Worker") + task("/app/host", name="Website")
    first, moved = (
        copy_of(build(project, f"Resources:\n{task()}{others}", stack=RESTART, entries=each)) for each in ({}, MOVED)
    )
    assert container(first) != container(moved)
    assert first.partition("  Worker")[2] == moved.partition("  Worker")[2]
    assert task(name="Worker") in moved


ENVIRONMENTS = [
    "Environment: []",
    "Environment: [{Name: B, Value: b}, ]",
    "Environment:\n- Name: B\n  Value: b  # why",
    "Environment:\n    -\n      Name: B\n      Value: |\n        two\n        lines\n\n# the end",
    "Environment: &unused\n  - {Name: B, Value: !Join ['', [a, b]]}",
    "Environment:\n  - !If [C, {Name: B, Value: b}, !Ref 'AWS::NoValue']\nImage: app",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    environment=st.sampled_from(ENVIRONMENTS),
    after=st.sampled_from(["", "# last\n", task(name="Worker")]),
    form=st.sampled_from(["lf", "crlf", "json", "compact json"]),
)
def test_the_stamp_is_one_more_variable_however_the_list_is_written(project, environment, after, form):
    text = f"Resources:\n{task(more=environment)}{after}"
    before = container(text)
    if "json" in form:
        text = json.dumps(loads(text), indent=None if form == "compact json" else 2)
    copy = copy_of(build(project, text.replace("\n", "\r\n" if form == "crlf" else "\n").encode(), stack=RESTART))
    *kept, stamp = container(copy)["Environment"]
    assert (kept, stamp["Name"]) == (before["Environment"], "PARAMBRIDGE_STAMP")
    assert "json" not in form or json.loads(copy)


def test_variables_that_an_alias_shares_are_left_for_a_label(project):
    shared = task(more="Environment: &env [{Name: B, Value: b}]") + task(more="Environment: *env", name="Worker")
    built = build(project, "Resources:\n" + shared)
    assert container(copy_of(built))["DockerLabels"] == {"parambridge.stamp": built.startup_values[0].stamp}
    assert "PARAMBRIDGE_STAMP" not in copy_of(built)


@pytest.mark.parametrize(
    ("value_from", "stack", "listed"),
    [
        ("!Ref Secret", "", [("ValueFrom ${Secret}", "the stack itself creates it, as Secret")]),
        ("/app/token", "unpinned: ['/app/*']", [("ValueFrom /app/token", "it is listed under the stack's `unpinned`")]),
        (f"'{ARN}:::V'", "", []),
    ],
)
def test_what_cannot_be_locked_is_listed(project, value_from, stack, listed):
    template = f"Resources:\n{task(value_from)}  Secret: {{Type: 'AWS::SecretsManager::Secret'}}\n"
    built = build(project, template, stack=stack, source=FakeSource())
    assert (reasons(built), copy_of(built)) == (listed, template)


def test_a_log_drivers_secrets_count_too(project):
    options = "LogConfiguration: {SecretOptions: [{Name: key, ValueFrom: /app/host}]}"
    built = build(project, "Resources:\n" + task(more=options))
    assert [each.address.name for each in built.startup_values] == ["/app/token", "/app/host"]


def test_a_glob_that_matches_no_task_definition_is_an_error(project):
    (problem,) = problems = build(project, "Resources:\n" + task(), stack="restart: [Wbe]").problems
    assert said(problems) == ["7: `restart` names Wbe, but the templates have no such task definition"]
    assert problem.fix == "did you mean Web?"


def floating(built):
    assert "STAMP" not in copy_of(built) and not built.startup_values
    assert not any(task.gets_stamp for task in built.unasked_tasks)
    (found,) = built.floating_resources
    return found.reason.removeprefix("a running task of Web may keep the old value when /app/token moves: ")


def service(controller, runs="!Ref Web"):
    properties = f"{{TaskDefinition: {runs}, DeploymentController: {{Type: {controller}}}}}"
    return f"  Service: {{Type: 'AWS::ECS::Service', Properties: {properties}}}\n"


EXPORTED = "Outputs:\n  Arn: {Value: !Sub '${Web.TaskDefinitionArn}', Export: {Name: arn}}\n"
TASK_SET = "  Set: {Type: 'AWS::ECS::TaskSet', Properties: {TaskDefinition: !Ref Web}}\n"
CODE_DEPLOY = 'its service\'s controller is CODE_DEPLOY; to stamp it all the same, give the stack `restart: ["*", Web]`'


@pytest.mark.parametrize(
    ("more", "stack", "why"),
    [
        ("", "stamp: false", "the stack has `stamp: false`"),
        ("", "restart: []", "the stack's `restart` leaves it out"),
        (service("CODE_DEPLOY"), RESTART, CODE_DEPLOY.partition("give")[0] + "list Web under `restart`"),
        ("      Family: web\n" + service("CODE_DEPLOY", runs="web"), "", CODE_DEPLOY),
        (service("EXTERNAL"), "", "its service's controller is EXTERNAL; to stamp it all the same, "),
        (TASK_SET, "restart: ['*']", "its service's controller is EXTERNAL"),
        (EXPORTED, "", "a new revision would change the export of Arn, which fails while it is imported"),
    ],
)
def test_a_task_with_no_stamp_floats_and_nothing_is_read_for_it(project, more, stack, why):
    source = FakeSource()
    built = build(project, f"Resources:\n{task()}{more}", stack=stack, source=source)
    assert floating(built).startswith(why) and asked(source) == []
    assert built.floating_resources[0].is_intended == (stack in ("stamp: false", "restart: []"))


@pytest.mark.parametrize(
    ("more", "stack"),
    [
        ("", f"{RESTART}\nstamp: false"),
        (service("ECS"), ""),
        (service("CODE_DEPLOY", runs="other"), ""),
        (TASK_SET, "restart: Web"),
        (EXPORTED, "restart: Web"),
        (service("CODE_DEPLOY"), "restart: Web"),
        ("Outputs:\n  Arn: {Value: !Ref Web}\n  Name: {Value: Web, Export: {Name: Web}}\n", ""),
    ],
)
def test_these_do_not_keep_a_stamp_away(project, more, stack):
    built = build(project, f"Resources:\n{task()}{more}", stack=stack)
    assert container(copy_of(built))["Environment"][0]["Name"] == "PARAMBRIDGE_STAMP"


def test_a_controller_and_an_export_are_seen_through_nested_stacks(project):
    def nested(name, properties):
        return f"  {name}: {{Type: 'AWS::CloudFormation::Stack', Properties: {{TemplateURL: {properties}}}}}\n"

    project.write("task.yaml", f"Resources:\n{task()}Outputs:\n  Task: {{Value: !Ref Web}}\n")
    project.write("run.yaml", f"Parameters: {{Web: {{Type: String}}}}\nResources:\n{service('CODE_DEPLOY')}")
    top, arn = "Resources:\n" + nested("A", "task.yaml"), "!GetAtt A.Outputs.Task"
    assert floating(build(project, top + nested("B", f"run.yaml, Parameters: {{Web: {arn}}}"))) == CODE_DEPLOY
    exported = f"{top}Outputs:\n  Arn: {{Value: {arn}, Export: {{Name: arn}}}}\n"
    assert "the export of Arn" in floating(build(project, exported))


def test_a_container_with_no_place_for_a_stamp_stops_only_if_an_alias_is_why(project):
    given = "Environment: !Transform {Name: A}\nDockerLabels: !Transform {Name: B}"
    assert floating(build(project, "Resources:\n" + task(more=given))).startswith("neither the Environment nor")
    other = "  Other: {Type: 'AWS::ECS::TaskDefinition', Properties: {ContainerDefinitions: [*app]}}\n"
    shared = "Resources:\n" + task().replace("- Name: app", "- &app\n          Name: app") + other
    assert said(build(project, shared).problems) == [
        "6: Web needs a stamp for /app/token, but an alias shares this container"
    ]
    assert copy_of(build(project, shared, stack="restart: []")) == shared


@pytest.mark.parametrize("rotates", [True, False])
def test_a_secret_in_the_environment_makes_a_revision_by_a_stamp_or_else_by_its_pin(project, rotates):
    variable = "Environment: [{Name: B, Value: '{{resolve:secretsmanager:app/db}}'}]"
    text = "Resources:\n" + task(f"'{ARN}:::V'", more=variable)
    first, again, moved = (
        container(copy_of(build(project, text, entries={"secret:app/db": secret("app/db", each, rotates=rotates)})))
        for each in "VVW"
    )
    assert first == again != moved
    assert [each["Name"] for each in moved["Environment"]] == ["B", "PARAMBRIDGE_STAMP"][: 1 + rotates]
