"""Pins that only a run with --set uses."""

import json

import pytest

from tests.support.environment import NOWHERE
from tests.support.manifests import write_manifest

LOCK = "locks/prod.us-east-1.json"
STACK = "stacks:\n  app: {template: app.yaml}"
NAMED = "!Sub '{{resolve:ssm:/${C}/host}}'"
DEFAULT = "Parameters: {C: {Type: String, Default: blue}}\n"


def topic(name):
    return f"Resources:\n  T: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: {name}}}}}\n"


CASES = {
    "no default": ("Parameters: {C: {Type: String}}\n" + topic(NAMED), "", "C=green"),
    "default": (DEFAULT + topic(NAMED), "", "C=green"),
    "fed by a key": ("Parameters: {C: {Type: String}}\n" + topic(NAMED), "C: {value: blue}", "C=green"),
    "typed": (
        "Parameters: {C: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /blue/host}}\n" + topic("!Ref C"),
        "",
        "C=/green/host",
    ),
    "condition": (
        DEFAULT
        + "Conditions: {Is: !Equals [!Ref C, green]}\n"
        + topic("!If [Is, '{{resolve:ssm:/green/host}}', none]"),
        "",
        "C=green",
    ),
    "mapping": (
        DEFAULT
        + "Mappings: {M: {blue: {R: none}, green: {R: '{{resolve:ssm:/green/host}}'}}}\n"
        + topic("!FindInMap [M, !Ref C, R]"),
        "",
        "C=green",
    ),
    "list": (DEFAULT + topic(f"!Select [0, !Split [',', {NAMED}]]"), "", "C=green"),
    "nested": (
        DEFAULT + "Resources:\n  N:\n    Type: AWS::CloudFormation::Stack\n"
        "    Properties: {TemplateURL: child.yaml, Parameters: {C: !Ref C}}\n",
        "",
        "C=green",
    ),
}


def versions(project):
    return {address: entry["version"] for address, entry in json.loads(project.read(LOCK))["entries"].items()}


def lock_with_set(project, aws, case):
    template, keys, override = CASES[case]
    for name in ("/blue/host", "/green/host"):
        aws.put(name, "first")
    project.write("app.yaml", template)
    project.write("child.yaml", DEFAULT + topic(NAMED))
    write_manifest(project, keys, STACK)
    project.run("lock", "--env", "prod")
    project.run("lock", "--env", "prod", "--set", override)
    aws.put("/green/host", "second")
    return override


@pytest.mark.parametrize("case", CASES)
def test_a_plain_lock_and_a_plain_update_leave_it_where_it_is(project, aws, case):
    override = lock_with_set(project, aws, case)
    before = project.read(LOCK)
    project.run("lock", "--env", "prod", "--check", env={"AWS_ENDPOINT_URL": NOWHERE})
    assert project.run("update", "--env", "prod").stderr.endswith(
        "warning: ssm:/green/host stays as it is locked: only a run with --set can use it\n"
        "  fix: pass that --set to move it, or run `parambridge lock --env prod --prune` to drop it\n"
    )
    assert (project.read(LOCK), versions(project)["ssm:/green/host"]) == (before, "1")
    project.run("generate-params", "--env", "prod", "--set", override)


def test_how_it_is_moved_and_dropped(project, aws):
    override = lock_with_set(project, aws, "default")
    assert project.run("update", "/green/host", "--env", "prod", expect=2).stderr == (
        "error: /green/host is locked, but this run does not use it\n"
        "  fix: pass the --set that names it, or leave out --stack and --root\n"
    )
    project.run("update", "--env", "prod", "--set", override)
    assert versions(project) == {"ssm:/blue/host": "1", "ssm:/green/host": "2"}
    assert "neither --stack" in project.run("lock", "--env", "prod", "--prune", "--stack", "app", expect=2).stderr
    project.run("lock", "--env", "prod", "--prune", "--set", override)
    assert versions(project) == {"ssm:/green/host": "2"}
    project.run("lock", "--env", "prod", "--prune")
    assert versions(project) == {"ssm:/blue/host": "1"}


def test_only_what_set_gave_outlasts_its_template(project, aws):
    for name in ("/key", "/written", "/floats", "/blue/host", "/green/host"):
        aws.put(name, "first")
    typed = "Parameters:\n  C: {Type: String, Default: blue}\n"
    typed += "  P: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /blue/host}\n"
    written = "{{resolve:ssm:/written}}"
    project.write("app.yaml", typed + topic(NAMED.replace("}}'", "}}" + written + "{{resolve:ssm:/floats}}'")))
    write_manifest(project, "Key: /key", STACK)
    project.run("lock", "--env", "prod", "--set", "C=green")
    project.run("lock", "--env", "prod")
    project.replace("app.yaml", written, "")
    write_manifest(project, "", STACK.replace("}", ", unpinned: [/floats]}"))
    project.run("lock", "--env", "prod")
    assert set(versions(project)) == {"ssm:/blue/host", "ssm:/green/host"}
    project.write("app.yaml", DEFAULT + topic("none"))
    project.run("lock", "--env", "prod")
    assert versions(project) == {"ssm:/green/host": "1"}
    project.run("lock", "--env", "prod", "--prune")
    assert versions(project) == {}


def test_a_whole_reference_that_is_passed_is_kept_until_it_is_pruned(project, aws):
    passed = ("--env", "prod", "--set", "C={{resolve:ssm:/a}}")
    aws.put("/a", "first")
    project.write("app.yaml", DEFAULT + topic("!Ref C"))
    write_manifest(project, "", STACK)
    assert project.run("lock", *passed).stderr == ""
    aws.put("/a", "second")
    assert project.run("lock", "--env", "prod").stdout == "prod/us-east-1: up to date\n"
    project.run("lock", *passed)
    project.run("generate-params", *passed)
    assert project.parameters("app", "prod")["C"] == "{{resolve:ssm:/a:1}}"
    project.run("lock", "--env", "prod", "--prune")
    assert versions(project) == {}


def test_a_value_that_set_needs_stays_where_a_plain_run_needs_only_the_version(project, aws):
    for name in ("/blue/host", "/green/host"):
        aws.put(name, "first")
    project.write("app.yaml", CASES["typed"][0].replace("!Ref C", "!Sub '${C} {{resolve:ssm:/green/host}}'"))
    write_manifest(project, "", STACK)
    project.run("lock", "--env", "prod", "--set", "C=/green/host")
    aws.put("/green/host", "second")
    project.run("update", "--env", "prod")
    project.run("generate-params", "--env", "prod", "--set", "C=/green/host")
    assert project.parameters("app", "prod")["C"] == "second"


def test_a_name_that_the_template_has_left_is_dropped_and_comes_back_at_the_latest(project, aws):
    for name in ("/blue/host", "/green/host"):
        aws.put(name, "first")
    project.write("app.yaml", CASES["typed"][0])
    write_manifest(project, "", STACK)
    project.run("lock", "--env", "prod")
    project.replace("app.yaml", "blue", "green")
    assert "1 added, 1 removed" in project.run("lock", "--env", "prod").stdout
    aws.put("/blue/host", "second")
    project.replace("app.yaml", "green", "blue")
    project.run("lock", "--env", "prod")
    assert versions(project) == {"ssm:/blue/host": "2"}


def test_only_a_set_that_decides_a_pin_leaves_a_mark(project, aws):
    lock_with_set(project, aws, "default")
    assert json.loads(project.read(LOCK))["set"] == {"ssm:/green/host": True}
    project.run("lock", "--env", "prod", "--prune", "--set", "C=blue")
    assert "set" not in json.loads(project.read(LOCK))


@pytest.mark.parametrize(
    ("file", "right", "wrong"), [("params.yaml", "C: {", "D: {"), ("app.yaml", "{{resolve", "{{ resolve")]
)
def test_a_stack_with_a_problem_keeps_its_pins_until_they_are_pruned(project, aws, file, right, wrong):
    aws.put("/blue/host", "ran")
    project.write("app.yaml", CASES["fed by a key"][0])
    write_manifest(project, "C: {value: blue}", STACK)
    project.run("lock", "--env", "prod")
    aws.put("/blue/host", "never ran")
    project.replace(file, right, wrong)
    assert "ssm:/blue/host stays as it is locked: a stack has a problem" in project.run("lock", "--env", "prod").stderr
    project.replace(file, wrong, right)
    project.run("lock", "--env", "prod")
    assert versions(project) == {"ssm:/blue/host": "1"}
    project.replace(file, right, wrong)
    project.run("lock", "--env", "prod", "--prune")
    assert versions(project) == {}
