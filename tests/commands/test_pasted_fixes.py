"""A command in a fix is pasted into a shell, and acts on what the run that printed it acted on."""

import json
import re
import shutil

import pytest

from bridge.manifest import Target, load
from bridge.run.session import Session
from bridge.run.settings import RunSettings
from tests.support.manifests import write_manifest, write_template
from tests.support.project import Project, execute

ODD = "it's my infra (é)"
MANIFEST = f"{ODD}/other.yaml"
TEMPLATE = """
    Parameters:
      Colour: {Type: String, Default: blue}
      Note: {Type: String, Default: ""}
      Password: {Type: String, Default: "", NoEcho: true}
    Resources:
      Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Sub '{{resolve:ssm:/${Colour}}}'}}
"""
STACKS = "stacks:\n  app: {template: t.yaml}\n  plain: {template: plain.yaml}\n"


def command_in(text):
    return re.search(r"`(parambridge [^`]*)`", text)[1]


def locked(project, folder="."):
    return set(json.loads(project.read(f"{folder}/locks/prod.us-east-1.json"))["entries"])


def write_stacks(project, keys="", stacks=STACKS):
    project.write("t.yaml", TEMPLATE)
    write_template(project, "plain.yaml", "Size: {Type: String, Default: s}")
    return write_manifest(project, keys, stacks)


def elsewhere(project, keys=""):
    """The manifest that is meant has an odd path, and the nearest one is another."""
    path = write_stacks(Project(project.folder / ODD), keys)
    write_manifest(project, "Decoy: /decoy")
    return path.rename(project.folder / MANIFEST)


@pytest.mark.parametrize(
    ("flags", "env"),
    [(["--manifest", MANIFEST], {}), ([], {"PARAMBRIDGE_MANIFEST": MANIFEST})],
    ids=["flag", "variable"],
)
def test_a_gap_is_mended_in_the_manifest_that_was_named(project, store, flags, env):
    elsewhere(project)
    arguments = ["generate-params", "--env", "prod", "--set", "Colour=green", *flags]
    project.paste(command_in(project.run(*arguments, env=env, expect=2).stderr))
    project.run(*arguments, env=env)
    assert locked(project, ODD) == {"ssm:/green"}
    assert not (project.folder / "locks").exists()


@pytest.mark.parametrize("value", ["", "a b \"c\" 'd' $HOME \\n é=!", "a\nb\t`id` 100% -", "##[error]\x1b7"])
def test_a_value_arrives_unchanged(project, value):
    write_stacks(project)
    command = command_in(project.run("generate-params", "--env", "prod", "--set", f"Note={value}", expect=2).stderr)
    echoed = project.paste(f"parambridge() {{ printf '%s\\0' \"$@\"; }}; {command}").stdout
    assert echoed.split("\0") == ["lock", "--env", "prod", "--set", f"Note={value}", ""]


@pytest.mark.parametrize("name", ["Password", "Passed", "Token", "Bound", "Note"])
def test_a_value_that_cannot_be_printed_makes_the_command_refuse(project, store, name):
    stacks = "stacks:\n  app: {template: top.yaml, parameters: {Bound: Token}}\n"
    write_stacks(project, "Token: {ssm: /token, sensitive: true}", stacks)
    top = write_template(
        project, "top.yaml", "Password: {Type: String, NoEcho: true}", "Passed", "Token", "Bound", "Note"
    )
    properties = "{TemplateURL: t.yaml, Parameters: {Password: !Ref Passed}}"
    child = f"  Child: {{Type: AWS::CloudFormation::Stack, Properties: {properties}}}"
    project.write("top.yaml", top.read_text() + child)
    value = "hunter2\n" if name == "Note" else "hunter2"
    refusal = project.run("generate-params", "--env", "prod", "--set", f"{name}={value}", expect=2).stderr
    assert "hunter2" not in refusal
    assert command_in(refusal) == f"parambridge lock --env prod --set {name}"
    assert "add the value" in project.paste(command_in(refusal), expect=2).stderr
    assert not (project.folder / "locks").exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Token", "hunter2"),
        ("ApiKey", "hunter2"),
        ("Url", "postgres://app:hunter2@db/shop"),
        ("Bound", "hunter2"),
        ("Db", "hunter2"),
    ],
)
def test_a_value_that_may_be_a_credential_is_left_out_of_a_fix(project, name, value):
    write_template(project, "t.yaml", name, "TokenTtl")
    bound = ", parameters: {Bound: DbPassword}" if name == "Bound" else ""
    write_manifest(project, "DbPassword: /a\nDb: /db/password", f"stacks:\n  app: {{template: t.yaml{bound}}}\n")
    session = Session(load(project.folder / "params.yaml"), RunSettings(overrides={name: value, "TokenTtl": "30"}))
    fixes = session.resolver(Target("prod", "us-east-1")).fixes
    assert fixes.lock_command == f"parambridge lock --env prod --set {name} --set TokenTtl=30"


def test_a_value_that_goes_into_a_password_property_is_left_out_of_a_fix(project):
    database = "  Db: {Type: AWS::RDS::DBInstance, Properties: {MasterUserPassword: !Ref Admin}}\n"
    project.write("t.yaml", write_template(project, "t.yaml", "Admin").read_text() + database)
    write_manifest(project, "A: {value: a}", "stacks:\n  app: {template: t.yaml}\n")
    session = Session(load(project.folder / "params.yaml"), RunSettings(overrides={"Admin": "hunter2"}))
    fixes = session.resolver(Target("prod", "us-east-1")).fixes
    assert fixes.lock_command == "parambridge lock --env prod --set Admin"


def test_a_fix_names_only_the_stacks_and_parameters_of_its_own_target(project, store):
    write_stacks(project, stacks=STACKS.replace("plain.yaml", "plain.yaml, environments: [dev]"))
    arguments = [
        "generate-params",
        "--all",
        "--stack",
        "app",
        "--stack",
        "plain",
        "--set",
        "Size=l",
        "--set",
        "Colour=red",
    ]
    command = command_in(project.run(*arguments, expect=2).stderr)
    assert command == "parambridge lock --env prod --stack app --set Colour=red"
    project.paste(command)
    project.run(*arguments)


def test_a_key_given_with_set_is_not_passed_to_lock(project, store):
    write_manifest(project, "A: /a")
    project.paste(command_in(project.run("generate-params", "--env", "prod", "--set", "A=x", expect=2).stderr))
    assert locked(project) == {"ssm:/a"}


@pytest.mark.parametrize(("flags", "key"), [(["--profile", "my own"], "own"), (["--no-profile"], "testing")])
def test_an_update_offered_by_lock_keeps_manifest_and_credentials(project, store, monkeypatch, flags, key):
    config = project.write("config", '[profile "my own"]\naws_access_key_id = own\naws_secret_access_key = x\n')
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    elsewhere(project, "A: /a")
    project.replace(MANIFEST, "locked: true", "locked: true, profile: absent")
    arguments = ["lock", "--env", "prod", "--manifest", MANIFEST, "--set", "Colour=green", *flags]
    project.run(*arguments)
    project.replace(MANIFEST, "A: /a", "A: /b")
    project.paste(command_in(project.run(*arguments, expect=2).stderr))
    assert project.external(env="prod", manifest=MANIFEST, keys="A")["A"] == "/b in us-east-1 at 1"
    assert {call.access_key for call in store.wire.calls} == {key}


@pytest.mark.parametrize(
    "spoiled", ["<<<<<<< ours\n", '{"format": 1, "account": "1", "region": "x", "entries": {}, "keys": {}}']
)
def test_the_fix_for_a_spoiled_lock_names_the_manifest(project, store, spoiled):
    elsewhere(project)
    lock = project.write(f"{ODD}/locks/prod.us-east-1.json", spoiled)
    refusal = project.run("lock", "--env", "prod", "--manifest", MANIFEST, "--set", "Colour=red", expect=2).stderr
    lock.unlink()
    project.paste(command_in(refusal))
    assert locked(project, ODD) == {"ssm:/red"}


def test_the_fixes_of_status_work(project, aws):
    for name in ("a", "green"):
        aws.put(f"/{name}", "one")
    elsewhere(project, "A: /a")
    flags = ["--env", "prod", "--manifest", MANIFEST, "--set", "Colour=green", "--stack", "app"]
    project.run("lock", *flags)
    aws.put("/green", "two")
    report = project.run("status", *flags, expect=None).stdout
    for command in ("update", "generate-params"):
        project.paste(re.search(f"parambridge {command} .*", report)[0])
    assert "/${Colour}:2}}" in project.read(f"{ODD}/build/prod/us-east-1/app/template.yaml")
    assert Project(project.folder / ODD).parameters("app", "prod")["Colour"] == "green"


def test_the_flags_for_one_stack_hold_only_its_own_parameters(project, store):
    session = Session(load(write_stacks(project)), RunSettings(overrides={"Colour": "red", "Size": "x l"}))
    resolver = session.resolver(Target("dev", "us-east-1"))
    for key in ("app", "plain"):
        project.paste(f"parambridge generate-params {resolver.fixes.stack_flags(key)}")
    assert (project.parameters("app", "dev")["Colour"], project.parameters("plain", "dev")) == ("red", {"Size": "x l"})


def test_a_fix_for_terraform_works_from_another_folder(project, store):
    elsewhere(project)
    root = Project(project.folder / "roots/net")
    query = {"env": "prod", "manifest": f"../../{MANIFEST}", "stack": "plain", "set": '{"Size": "x l"}'}
    project.replace(f"{ODD}/plain.yaml", "Topic}", "Topic, Properties: {DisplayName: '{{resolve:ssm:/name}}'}}")
    project.paste(command_in(root.external(**query, expect=2).stderr))
    assert json.loads(root.external(**query)["parameters"]) == {"Size": "x l"}


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_warning_in_state_is_the_same_in_every_checkout(project, is_absolute):
    """No warning of a query offers a command yet, so the run is given one that does."""
    write_manifest(Project(project.folder / ODD), "A: {value: a}")
    script = """if True:
        from bridge.cli.main import main
        from bridge.commands import external
        from bridge.model.problems import Problem

        def values(resolver, root, patterns, on_read):
            return {}, [Problem(message="old", fix=resolver.fixes.lock_command)]

        external.values_result = values
        main()
    """
    for folder in (project.folder, shutil.copytree(project.folder, project.folder.with_name("second"))):
        path = f"{folder}/{ODD}/params.yaml" if is_absolute else f"{ODD}/params.yaml"
        query = json.dumps({"env": "dev", "manifest": path})
        stored = execute(["python", "-c", script, "external"], cwd=folder, stdin=query).json["_warnings"]
        assert stored == """old (parambridge lock --env dev --manifest 'it'"'"'s my infra (é)/params.yaml')"""
