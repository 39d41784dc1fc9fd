"""The commands, on stacks that have a parameter file."""

import json

import pytest
import yaml

from bridge.parameter_files.formats import file_name
from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest, write_template
from tests.support.pages import blocks
from tests.support.project import Project

FOLDER = "build/dev/us-east-1/app"
GENERATE = ("generate-params", "--env", "dev")


def stack_with(project, name, content, *parameters, more=""):
    write_manifest(project, "A: {value: a}", f"stacks:\n  app: {{template: t.yaml, parameter_file: {name}}}\n{more}")
    write_template(project, "t.yaml", "A", *parameters)
    project.write(name, content)


def test_tags_and_a_stack_policy_reach_the_same_format(project):
    policy = {"Statement": [{"Effect": "Deny", "Action": "Update:*", "Principal": "*", "Resource": "*"}]}
    rest = {"Tags": {"Team": "é"}, "StackPolicy": policy}
    stack_with(project, "dev.json", json.dumps({"Parameters": {"B": "b"}, **rest}), "B")
    printed = project.run(*GENERATE, "--format", "codepipeline", "--stdout").json
    assert printed == {"Parameters": {"A": "a", "B": "b"}, **rest}


def test_a_deployment_file_leads_from_the_repositorys_root_to_the_copy(project):
    content = "template-file-path: t.yaml\nstack-name: shop\nregion: us-east-1\nparameters: {B: on}\ntags: {Cost: 012}"
    stack_with(project, "sync.yaml", content, "B")
    project.replace("params.yaml", "sync.yaml", "sync.yaml, environments: [dev]")
    assert "is in none" in project.run(*GENERATE, "--format", "gitsync", expect=2).stderr
    (project.folder.parent / ".git").mkdir()
    assert "warning" not in project.run(*GENERATE, "--format", "gitsync").stderr
    assert yaml.safe_load(project.read(f"{FOLDER}/deployment.yaml")) == {
        "template-file-path": f"{project.folder.name}/{FOLDER}/template.yaml",
        "stack-name": "shop",
        "region": "us-east-1",
        "parameters": {"A": "a", "B": "on"},
        "tags": {"Cost": "012"},
    }
    printed = yaml.safe_load(project.run(*GENERATE, "--format", "gitsync", "--stdout").stdout)
    assert printed["template-file-path"] == f"{project.folder.name}/t.yaml"


def test_status_compares_the_files_values_and_a_no_echo_one_reaches_only_the_parameter_file(project, aws):
    config = '[prod.deploy.parameters]\nstack_name = "shop"\nparameter_overrides = "Size=small Password=hunter2"'
    stack_with(project, "samconfig.toml", config, "Size", "Password: {Type: String, NoEcho: true}")
    runs = [project.run("lock", "--env", "prod"), project.run("generate-params", "--env", "prod", "--format", "cli")]
    deploy_stack(aws, project, "app", "prod", name="shop")
    project.replace("samconfig.toml", "small", "large")
    runs.append(status := project.run("status", "*", "--env", "prod", "--format", "json", expect=1))
    assert "app.Size" in status.stdout and "differs" in status.stdout and "small" in status.stdout
    runs.append(project.run("generate-params", "--env", "prod", "--stdout", expect=2))
    assert "samconfig.toml:3: Password of stack app is NoEcho" in runs[-1].stderr
    runs.append(project.external(env="prod", stack="app", expect=2))
    assert "Password of stack app is NoEcho" in runs[-1].stderr
    assert "hunter2" not in repr(runs)
    holders = {name for name, data in project.files().items() if b"hunter2" in data}
    assert holders == {"samconfig.toml", "build/prod/us-east-1/app/params.json"}


def test_a_broken_file_stops_only_what_needs_its_stack(project, aws):
    stack_with(project, "samconfig.toml", "[dev.deploy.parameters]\nx = \n", more="  other: {template: t.yaml}")
    assert "samconfig.toml:2: not valid TOML" in project.run(*GENERATE, expect=2).stderr
    assert "samconfig.toml:2: not valid TOML" in project.run("status", "--env", "dev", expect=2).stderr
    project.run(*GENERATE, "--stack", "other")
    project.run("lock", "--env", "prod", "--stack", "other")
    assert project.external(env="dev")["A"] == "a"
    assert "samconfig.toml:2: not valid TOML" in project.run("lint", expect=2).stderr


def test_a_parameter_file_is_not_overwritten(project):
    stack_with(project, f"{FOLDER}/params.json", "[]")
    assert "would replace the parameter file of stack app" in project.run(*GENERATE, expect=2).stderr


def test_the_manuals_example_gives_what_it_shows(project, aws):
    page = "docs/reference/parameter-files.md"
    aws.put("/shop/prod/db/host", "db.internal")
    project.write("params.yaml", blocks(page, "yaml")[0])
    given, written = blocks(page, "toml")
    project.write("samconfig.toml", given)
    write_template(project, "template.yaml", "DbHost", "Size")
    project.run(*blocks(page, "sh")[0].splitlines()[0].split()[1:])
    assert written in project.read("build/prod/us-east-1/api/samconfig.toml")


def test_git_sync_refuses_a_no_echo_value_wherever_it_comes_from(project):
    stack_with(project, "values.env", "Password=hunter2", "Password: {Type: String, NoEcho: true}")
    project.paste("git init -q")
    refusal = "Password of stack app is NoEcho, and Git sync reads it from a file that you commit"
    assert f"values.env:1: {refusal}" in project.run(*GENERATE, "--format", "gitsync", expect=2).stderr
    project.write("values.env", "{}")
    said = project.run(*GENERATE, "--format", "gitsync", "--set", "Password=hunter2", expect=2).stderr
    assert (refusal in said, "hunter2" in said, (project.folder / "build").exists()) == (True, False, False)


@pytest.mark.parametrize("flags", [("--format", "gitsync"), ("--stdout",)])
def test_text_that_may_be_a_credential_is_neither_printed_nor_committed_but_its_reference_is(project, aws, flags):
    stack_with(project, "values.env", "Url=postgres://app:hunter2@db/x", "Url")
    project.paste("git init -q")
    result = project.run(*GENERATE, *flags, expect=2)
    assert "values.env:1: Url of stack app may be a credential" in result.stderr and "hunter2" not in repr(result)
    version = aws.put_secret("url", "postgres://app:hunter2@db/x")
    project.write("values.env", "Url={{resolve:secretsmanager:url}}")
    result = project.run(*GENERATE, *flags)
    assert f"url:SecretString:::{version}}}}}" in (result.stdout or project.read(f"{FOLDER}/deployment.yaml"))


def test_git_sync_takes_what_only_looks_like_a_credential_and_is_committed_already(project):
    project.write("sync.yaml", "parameters: {DbSecret: shop/db}")
    write_template(project, "t.yaml", "DbSecret", "MapsApiKey", "AppKey")
    stack = "stacks:\n  app: {template: t.yaml, parameter_file: sync.yaml, parameters: {AppKey: {value: shop}}}"
    write_manifest(project, "MapsApiKey: {value: public}", stack)
    project.paste("git init -q")
    said = project.run(*GENERATE, expect=2).stderr
    assert said.count("error:") == 1 and "sync.yaml:1: DbSecret of stack app may be a credential" in said
    project.paste("git add .")
    assert "AppKey of stack app may be" in project.run(*GENERATE, "--set", "AppKey=hunter2", expect=2).stderr
    project.run(*GENERATE)
    staged = project.paste(f"git add . && git show :{FOLDER}/deployment.yaml").stdout
    assert all(text in staged for text in ("shop/db", "public", "AppKey"))
    project.write("sync.yaml", "parameters: {DbSecret: hunter2}")
    assert "sync.yaml:1: DbSecret of stack app may be a credential" in project.run(*GENERATE, expect=2).stderr


def test_git_sync_refuses_a_local_file_and_a_folder_that_git_ignores(project):
    stack_with(project, "sync.yaml", "parameters: {}")
    project.paste("git init -q && echo build/ > .gitignore")
    assert ".gitignore:1 makes git ignore it" in project.run(*GENERATE, expect=2).stderr
    project.replace("t.yaml", "{Type: AWS::SNS::Topic}", "{Type: AWS::SNS::Topic, Metadata: {'aws:asset:path': a}}")
    project.run(*GENERATE, "--out", "sync")
    project.replace("t.yaml", "AWS::SNS::Topic,", "AWS::Lambda::Function, Properties: {Code: src},")
    said = project.run(*GENERATE, "--out", "sync", expect=2).stderr
    assert "t.yaml:4: stack app needs a local file (Code: src), which Git sync does not upload" in said


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [
        ("samconfig.toml", "[dev.deploy.parameters]\nparameter_overrides = 'B=b'", "samconfig"),
        ("sync.yaml", "parameters: {B: b}", "gitsync"),
        ("dev.json", '{"Parameters": {"B": "b"}}', "codepipeline"),
        ("dev.json", '["B=b"]', "deploy"),
        ("dev.sam.yaml", "B: b", "sam"),
        ("dev.json", '{"B": "b"}', "cli"),
    ],
)
def test_with_no_format_the_output_has_the_form_of_the_stacks_own_file(project, name, content, format):
    stack_with(project, name, content, "B")
    (project.folder / ".git").mkdir()
    project.run(*GENERATE, "--format", format)
    before = project.files()
    assert project.run(*GENERATE).stderr == f"unchanged {FOLDER}: 2 parameters\n"
    assert project.files() == before


@pytest.mark.parametrize("format", ["sam", "samconfig", "gitsync"])
def test_with_no_format_and_no_form_of_its_own_a_stack_keeps_the_file_that_it_has(project, format):
    stack_with(project, "values.json", '{"B": "before"}', "B")
    (project.folder / ".git").mkdir()
    project.run(*GENERATE, "--format", format)
    before = set(project.files())
    project.replace("values.json", "before", "after")
    project.run(*GENERATE)
    assert set(project.files()) == before
    assert "after" in project.read(f"{FOLDER}/{file_name(format)}")
    project.run(*GENERATE, "--format", "cli")
    assert set(Project(project.folder / FOLDER).files()) == {"params.json", "template.yaml"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("samconfig.toml", "[dev.global.parameters]\nregion = 'eu-west-1'"),
        ("s.yaml", "parameters: {}\nregion: eu-west-1"),
    ],
)
def test_a_file_for_another_region_is_refused(project, name, content):
    stack_with(project, name, content)
    said = project.run(*GENERATE, expect=2).stderr
    assert f"{name}:2: this deploys stack app to eu-west-1, and its values are for dev/us-east-1" in said
    assert not (project.folder / "build").exists()


@pytest.mark.parametrize(
    ("fields", "flags", "shell", "read_with"),
    [
        ("", (), None, "the shell's credentials"),
        ("", (), "other", "the profile other"),
        (", profile: other", (), "shop", "the profile other"),
        (", profile: other, account: '123456789012'", (), None, "the profile other"),
        ("", (), "shop", None),
        ("", ("--profile", "shop"), None, None),
        (", profile: shop", ("--no-profile",), None, None),
        (", account: '123456789012'", (), None, None),
    ],
)
def test_a_samconfigs_profile_must_be_the_targets(project, fields, flags, shell, read_with):
    stack_with(project, "samconfig.toml", "[dev.deploy.parameters]\nprofile = 'shop'")
    project.replace("params.yaml", "dev: {regions: [us-east-1]", f"dev: {{regions: [us-east-1]{fields}")
    said = project.run(*GENERATE, *flags, env={"AWS_PROFILE": shell}, expect=2 if read_with else 0).stderr
    if read_with:
        assert said == (
            f"error: samconfig.toml:2: this deploys stack app with the profile shop, and dev is read with {read_with}\n"
            "  fix: give the environment dev `profile: shop`, or remove `profile` here\n"
        )
    else:
        assert 'profile = "shop"' in project.read(f"{FOLDER}/samconfig.toml")


def test_a_value_that_sam_would_respell_stops_a_format_for_sam(project):
    stack_with(project, "dev.yaml", "B: true", "B")
    said = project.run(*GENERATE, "--format", "sam", expect=2).stderr
    assert "dev.yaml:1: SAM CLI would read another text for B than is typed here" in said
    project.write("dev.yaml", 'B: "true"')
    assert yaml.safe_load(project.run(*GENERATE, "--format", "sam", "--stdout").stdout)["B"] == "true"
