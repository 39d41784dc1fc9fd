"""A parameter that is deleted and created again reaches a stack, though its version looks the same."""

import json
import time
from dataclasses import replace

import pytest

from bridge.model.address import ABSENT, Entry
from bridge.resolve.recreated import succeeding
from tests.end_to_end.test_change_sets import deploy, deployed, until
from tests.support.building import ENTRIES, build, copy_of, declaring, holding, said
from tests.support.manifests import write_manifest
from tests.support.status import TYPED
from tests.support.wire import failure

PROD = ("--env", "prod")
BUILD = "build/prod/us-east-1/app"
PIN = "'{{resolve:ssm:/app/host}}'"
STOPS = (
    "/app/host was deleted and created again, so CloudFormation may see no change in version 3, "
    "and its value cannot be written here"
)


def entry(version, day, value=None, **fields):
    return Entry(**{"type": "String", **fields}, version=str(version), modified=f"2026-01-0{day}", value=value)


@pytest.mark.parametrize(
    ("old", "new", "is_recreated"),
    [
        (entry(2, 2), entry(2, 3), True),
        (entry(10, 2), entry(9, 3), True),
        (entry(2, 2, recreated=True), entry(2, 2), True),
        (entry(2, 2, "same", recreated=True), entry(2, 3, "same"), True),
        (entry(2, 2, "same"), entry(2, 3, "same"), False),
        (entry(2, 2, recreated=True), entry(3, 3), False),
        (entry(2, 2), entry(1, 1), False),
        (entry(2, 2), entry(2, 3, type="SecureString"), False),
        (ABSENT, entry(1, 1), False),
        (None, entry(1, 1, recreated=True), False),
    ],
)
def test_a_later_version_is_recreated_unless_its_number_is_higher(old, new, is_recreated):
    assert succeeding(old, new) == replace(new, recreated=is_recreated)


def built(project, template, *, value="new", type="String", **options):
    host = replace(ENTRIES["ssm:/app/host"], value=value, type=type, recreated=True)
    return build(project, template, entries={"ssm:/app/host": host, "ssm:/app/host?version=3": host}, **options)


@pytest.mark.parametrize(
    ("written", "copied"),
    [
        (PIN, "'a${b}'"),
        ("!Sub 'at {{resolve:ssm:/${App}/host}}'", '"at a${b}"'),
        ("!Sub '${App} {{resolve:ssm:/app/host}}'", "!Sub '${App} a${!b}'"),
        ("!Join ['', ['{{resolve:ssm:/', !Ref App, '/host}}']]", '"a${b}"'),
    ],
)
def test_the_copy_holds_the_value_in_place_of_the_pin(project, written, copied):
    stack = built(project, declaring("App", "{Type: String, Default: app}", written), value="a${b}")
    assert copy_of(stack).endswith(f"DisplayName: {copied}\n")
    assert [(pin.kind, pin.version) for pin in stack.pins] == [("value", "3")]


def test_so_do_a_default_a_passed_reference_and_a_nested_stack(project):
    assert built(project, declaring("P", f"{{Type: String, Default: {PIN}}}")).parameters == {"P": "new"}
    binding = {"keys": "Host: /app/host", "stack": "parameters: {P: Host.ref}"}
    assert built(project, declaring("P", "{Type: String}"), **binding).parameters == {"P": "new"}
    project.write("child.yaml", holding(PIN))
    stack = built(project, holding("child.yaml", type="AWS::CloudFormation::Stack", property="TemplateURL"))
    assert copy_of(stack, "nested/R/template.yaml") == holding("'new'")


LOOP = """
Transform: AWS::LanguageExtensions
Resources:
  Fn::ForEach::Topics:
    - Name
    - [host, port]
    - T${Name}: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Sub '{{resolve:ssm:/app/${Name}}}'}}
"""
COMPARED = f"""
Parameters:
  # parambridge: ignore not-resolved
  P: {{Type: String, Default: {PIN}}}
Conditions:
  C: !Equals [!Ref P, new]
"""
KEY = {"keys": "Host: /app/host"}
SECURE = holding("'{{resolve:ssm-secure:/app/host}}'", type="AWS::RDS::DBCluster", property="MasterUserPassword")
NO_PLACE = {
    "a SecureString": (SECURE, {"type": "SecureString", "value": None}),
    "a credential": (holding(PIN), {"value": "postgres://app:canary@db"}),
    "a sensitive value": (declaring("Host", "{Type: String}"), {"keys": "Host: {ssm: /app/host, sensitive: true}"}),
    "a typed credential": (declaring("Password", f"{{Type: {TYPED}, Default: '/app/host:3'}}"), {}),
    "a list that is JSON": (holding(PIN), {"type": "StringList", "value": '["a","b"]'}),
    "a version": (declaring("HostVersion", "{Type: String}", "!Sub '{{resolve:ssm:/app/host:${HostVersion}}}'"), KEY),
    "NoEcho": (declaring("P", "{Type: String, NoEcho: true}"), {**KEY, "stack": "parameters: {P: Host.ref}"}),
    "a constraint": (declaring("P", f"{{Type: String, MinLength: 9, Default: {PIN}}}"), {}),
    "a condition": (holding("!Ref P", before=COMPARED), {}),
    "a loop": (LOOP, {}),
}


@pytest.mark.parametrize("case", NO_PLACE)
def test_where_no_value_can_be_written_the_stack_is_refused(project, case):
    template, options = NO_PLACE[case]
    stack = built(project, template, **options)
    assert {text.partition(": ")[2] for text in said(stack.problems)} == {STOPS}
    assert not any(b"canary" in data for data in stack.files.values())


def recreate(aws, name, value, **options):
    aws.client("ssm").delete_parameter(Name=name)
    aws.put(name, value, **options)


def write(project, value, *, is_published):
    out = "{Type: AWS::SSM::Parameter, Properties: {Name: NAME, Type: String, Value: VALUE}}"
    project.write("app.yaml", f"Resources:\n  Out: {out.replace('NAME', '/out').replace('VALUE', value)}\n")
    made = "/app/host" if is_published else "/other"
    project.write("net.yaml", f"Resources:\n  Made: {out.replace('NAME', made).replace('VALUE', 'x')}\n")
    stacks = "stacks:\n  app: {template: app.yaml, name: app}\n  net: {template: net.yaml}\n"
    write_manifest(project, "Size: {value: large}", stacks)


def release(project, ministack):
    project.run("generate-params", *PROD, "--stack", "app")
    return deploy(ministack, project.read(f"{BUILD}/template.yaml"), json.loads(project.read(f"{BUILD}/params.json")))


@pytest.mark.parametrize("is_published", [False, True])
def test_a_change_set_carries_the_new_value_and_status_agrees(project, ministack, is_published):
    write(project, PIN, is_published=is_published)
    ministack.put("/app/host", "old")
    project.run("lock", *PROD)
    release(project, ministack)
    new = "it's: #new"
    recreate(ministack, "/app/host", new)
    if not is_published:
        project.run("update", *PROD)
    project.run("status", *PROD, "--stack", "app", expect=1)
    assert (release(project, ministack), deployed(ministack)) == (["Out"], new)
    project.run("status", *PROD, "--stack", "app")

    project.run("update", *PROD)
    project.run("lock", *PROD, "--check")
    assert release(project, ministack) == []

    ministack.put("/app/host", "next")
    project.run("update", *PROD)
    assert (release(project, ministack), deployed(ministack)) == (["Out"], "next")
    assert "/app/host:2" in project.read(f"{BUILD}/template.yaml")
    assert "recreated" not in project.read("locks/prod.us-east-1.json")


@pytest.mark.parametrize(
    ("is_published", "fix"),
    [(False, "write it once more, and run `{}`"), (True, "run `{}`, and then write it once more")],
)
def test_the_fix_of_a_refusal_settles_it(project, aws, is_published, fix):
    write(project, PIN, is_published=is_published)
    project.write("app.yaml", SECURE)
    aws.put("/app/host", "1", "2", "3", type="SecureString")
    project.run("lock", *PROD)
    recreate(aws, "/app/host", "new", type="SecureString")
    if not is_published:
        project.run("update", *PROD)
    command = "parambridge update /app/host --env prod"
    generate = ("generate-params", *PROD, *(["--no-verify"] if is_published else []))  # so the lock alone decides
    assert project.run(*generate, expect=2).stderr.endswith(f"  fix: {fix.format(command)}\n")
    steps = [lambda: aws.put("/app/host", "new", type="SecureString"), lambda: project.paste(command)]
    for step in reversed(steps) if is_published else steps:
        step()
    project.run(*generate)
    assert "ssm-secure:/app/host:2" in project.read(f"{BUILD}/template.yaml")


def test_an_account_that_is_built_anew_is_not_stopped_by_the_versions_of_its_old_lock(project, aws):
    write(project, PIN, is_published=True)
    project.write("app.yaml", SECURE)
    aws.put("/app/host", "1", "2", type="SecureString")
    project.run("lock", *PROD)
    recreate(aws, "/app/host", "new", type="SecureString")
    project.run("status", *PROD, "--pins-only")
    project.run("generate-params", *PROD)
    assert "ssm-secure:/app/host:1" in project.read(f"{BUILD}/template.yaml")


def rebuild(aws, value, **options):
    time.sleep(1.1)  # a stack's times count only to the second
    recreate(aws, "/app/host", value, **options)


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_a_rebuilt_publisher_reaches_its_reader_though_no_lock_saw_the_old_value(project, ministack, env):
    def run(command, **options):
        return project.run(command, "--env", env, "--stack", "app", **options)

    def release():
        run("generate-params")
        return deploy(ministack, project.read(f"build/{env}/us-east-1/app/template.yaml"))

    write(project, PIN, is_published=True)
    project.replace("params.yaml", "name: app}", f"name: app, environments: [{env}]}}")
    project.run("lock", *PROD)
    ministack.put("/app/host", "old")
    release()
    rebuild(ministack, new := "it's: #new")
    run("status", expect=1)
    assert (release(), deployed(ministack)) == (["Out"], new)
    run("status")
    project.run("lock", *PROD)
    assert release() == []

    ministack.put("/app/host", "next")
    assert (release(), deployed(ministack)) == (["Out"], "next")
    assert "/app/host:2" in project.read(f"build/{env}/us-east-1/app/template.yaml")


def test_a_lock_that_first_sees_the_new_value_hides_nothing(project, ministack):
    write(project, PIN, is_published=True)
    project.run("lock", *PROD)
    ministack.put("/app/host", "old")
    release(project, ministack)
    rebuild(ministack, "new")
    project.run("lock", *PROD)
    assert (release(project, ministack), deployed(ministack)) == (["Out"], "new")


def test_an_update_that_failed_hides_nothing(project, ministack):
    write(project, PIN, is_published=True)
    project.run("lock", *PROD)
    ministack.put("/app/host", "old")
    release(project, ministack)
    rebuild(ministack, "new")
    cloudformation = ministack.client("cloudformation")
    taken = "  Taken: {Type: AWS::SSM::Parameter, Properties: {Name: /app/host, Type: String, Value: x}}\n"
    cloudformation.update_stack(StackName="app", TemplateBody=project.read(f"{BUILD}/template.yaml") + taken)
    state = until(lambda: cloudformation.describe_stacks(StackName="app")["Stacks"][0]["StackStatus"])
    assert state == "UPDATE_ROLLBACK_COMPLETE"
    project.run("generate-params", *PROD, "--stack", "app")
    assert "Value: 'new'" in project.read(f"{BUILD}/template.yaml")


@pytest.mark.parametrize("parameter", ["Host: {Type: String, NoEcho: true}", "HostRef: {Type: String}"])
def test_a_rebuilt_sensitive_parameter_stops_its_reader_until_it_has_a_new_number(project, ministack, parameter):
    def generate(**options):
        return project.run("generate-params", *PROD, "--stack", "app", **options)

    write(project, "x", is_published=True)
    project.replace("params.yaml", "Size: {value: large}", "Host: {ssm: /app/host, sensitive: true}")
    project.write("app.yaml", f"Parameters:\n  {parameter}\n" + project.read("app.yaml"))
    project.run("lock", *PROD)
    ministack.put("/app/host", "old")
    generate()
    passed = json.loads(project.read(f"{BUILD}/params.json"))
    deploy(ministack, project.read("app.yaml"), passed)
    generate()
    rebuild(ministack, "new")
    assert "  fix: write it once more; if the stack has never read it" in generate(expect=2).stderr
    ministack.put("/app/host", "new")
    generate()
    assert "/app/host:2" in project.read(f"{BUILD}/params.json")


def test_a_deployed_stack_that_cannot_be_read_stops_the_run_unless_the_check_is_skipped(project, aws, wire):
    write(project, PIN, is_published=True)
    aws.put("/app/host", "old")
    project.run("lock", *PROD)
    wire.intercept = lambda call: failure("AccessDenied") if call.action == "DescribeStacks" else None
    refused = project.run("generate-params", *PROD, expect=2).stderr
    assert "/app/host is published, and its pin cannot be compared with the deployed stack" in refused
    assert refused.endswith("add --no-verify\n")
    project.run("generate-params", *PROD, "--no-verify")


def test_a_later_version_behind_no_echo_stops_where_the_lock_saw_the_old_one(project, ministack):
    write(project, "x", is_published=True)
    project.replace("params.yaml", "Size: {value: large}", "Host: {ssm: /app/host, sensitive: true}")
    project.write("app.yaml", "Parameters:\n  Host: {Type: String, NoEcho: true}\n" + project.read("app.yaml"))
    ministack.put("/app/host", "first", "old")
    project.run("lock", *PROD)
    release(project, ministack)
    rebuild(ministack, "first again")
    ministack.put("/app/host", "new")
    stopped = project.run("generate-params", *PROD, "--stack", "app", expect=2).stderr
    assert "/app/host was deleted and created again, so CloudFormation may see no change in version 2" in stopped
    ministack.put("/app/host", "new")
    project.run("generate-params", *PROD, "--stack", "app")
    assert "/app/host:3}}" in project.read(f"{BUILD}/params.json")


def test_status_of_a_root_that_deploys_the_reader_differs_until_it_is_applied(project, ministack):
    write(project, PIN, is_published=True)
    root = "\nterraform:\n  infra: {dir: infra, state: infra.tfstate, keys: []}\n"
    project.write("params.yaml", project.read("params.yaml") + root)
    project.write("infra/main.tf", "")
    project.run("lock", *PROD)
    ministack.put("/app/host", "old")

    def apply():
        query = {"env": "prod", "stack": "app"}
        result = project.external(**query)
        deploy(ministack, result["template_body"])
        attributes = {"program": ["parambridge", "external"], "query": query, "result": result}
        data = {"mode": "data", "type": "external", "name": "app", "instances": [{"attributes": attributes}]}
        project.write("infra.tfstate", json.dumps({"version": 4, "outputs": {}, "resources": [data]}))

    apply()
    project.run("status", *PROD, "--root", "infra")
    rebuild(ministack, "new")
    assert "differs" in project.run("status", *PROD, "--root", "infra", expect=1).stdout
    apply()
    project.run("status", *PROD, "--root", "infra")
    assert deployed(ministack) == "new"


def test_a_glob_that_waits_says_how_to_do_without_the_value(project, aws):
    write_manifest(project, "Net: {ssm_path: /net}", "terraform:\n  infra: {dir: infra, state: infra.tfstate}\n")
    aws.put("/net/vpc", "vpc-1")
    made = 'count = var.nat ? 1 : 0\nname = "/net/nat"\ntype = "String"\nvalue = "x"'
    project.write("infra/main.tf", f'variable "nat" {{}}\nresource "aws_ssm_parameter" "nat" {{\n{made}\n}}\n')
    project.run("lock", *PROD)
    stopped = project.run("external", stdin=json.dumps({"env": "prod", "keys": "Net*"}), expect=2).stderr
    assert "deploy root infra first; if that cannot make it, ask for the keys that you need in place of Net*" in stopped
    assert project.external(env="prod", keys="NetVpc")["NetVpc"] == "vpc-1"
