"""`update --from`."""

import io
import zipfile

import boto3
import pytest

from tests.support.status import template

PROMOTE = ("update", "--env", "prod", "--from", "staging")
OTHER = "210987654321"


def write(project, keys="{}", *texts, staging="regions: [us-east-1]", prod="regions: [us-east-1]"):
    staging, prod = (each if "role_arn" in each else f"{each}, account: '123456789012'" for each in (staging, prod))
    environments = f"environments:\n  staging: {{{staging}, locked: true}}\n  prod: {{{prod}, locked: true}}"
    stacks = "stacks: {app: {template: app.yaml, parameters: {Stage: {value: '${env}'}}}}"
    project.write("params.yaml", f"version: 1\n{environments}\nparameters: {keys}\n{stacks}\n")
    project.write("app.yaml", template(*texts, parameters=["Stage: {Type: String}"]))


def promote(project, *arguments):
    """The reason for each entry that is left."""
    (target,) = project.run(*PROMOTE, *arguments, "--format", "json").json["targets"]
    return {", ".join(each["keys"]) or each["address"]: each["reason"] for each in target["not_promoted"]}


def publish_layer(aws, name):
    with zipfile.ZipFile(code := io.BytesIO(), "w") as archive:
        archive.writestr("a", "a")
    aws.client("lambda").publish_layer_version(LayerName=name, Content={"ZipFile": code.getvalue()})


def test_the_very_same_source_takes_the_same_version_and_not_the_latest(project, aws, in_lock):
    def move(number):
        aws.put("/host", f"host {number}")
        aws.put("/pin", "always the same")
        aws.put("/token", "t", type="SecureString")
        aws.put_secret("db", "s")
        aws.client("ec2").register_image(Name=f"web-{number}")
        publish_layer(aws, "tools")

    keys = "{A: /host, B: /token, C: {secret: db}, D: {ami: 'web-*', owners: [self]}, E: {lambda_layer: tools}}"
    write(project, keys, "'{{resolve:ssm:/pin}}'")
    for number, env in enumerate(("prod", "staging")):
        move(number)
        project.run("lock", "--env", env)
    move(2)
    assert len(in_lock()) == 6 and all(version != in_lock(env="staging")[name] for name, version in in_lock().items())
    assert promote(project) == {}
    assert (in_lock(), in_lock("value")) == (in_lock(env="staging"), in_lock("value", "staging"))
    project.run(*PROMOTE, "--check")


def test_a_shared_source_steps_back_only_if_it_is_named_and_is_then_held(project, aws, in_lock):
    write(project, "{Host: /host, Db: {secret: db}}")
    secrets = []
    for env in ("staging", "prod"):
        aws.put("/host", env)
        secrets.append(aws.put_secret("db", env))
        project.run("lock", "--env", env)
    before = project.files()
    reason = "staging holds an earlier version; name it to step back"
    assert promote(project) == promote(project, "*") == {"Host": reason, "Db": reason}
    assert (project.files(), in_lock()) == (before, {"/host": "2", "db": secrets[1]})
    assert promote(project, "Host", "Db") == {}
    assert (in_lock(), in_lock("held")) == ({"/host": "1", "db": secrets[0]}, {"/host": True, "db": True})


def test_a_version_that_prod_has_replaced_is_promoted_only_if_it_is_named(project, aws, in_lock):
    write(project, "{Host: '/${env}/host'}", "!Sub '{{resolve:ssm:/${Stage}/pin}}'")
    for name in ("host", "pin"):
        aws.put(f"/staging/{name}", "staging-db")
        aws.put(f"/prod/{name}", "prod-db")
    project.run("lock", "--all")
    for name in ("host", "pin"):
        aws.put(f"/prod/{name}", "staging-db", "prod-db")
    before = project.files()
    reason = (
        "version 2 holds staging's value, but was replaced, and the two now hold different values; "
        "name it to take that version"
    )
    assert promote(project) == {"Host": reason, "ssm:/prod/pin": reason}
    assert (project.files(), project.external(env="prod")["Host"]) == (before, "prod-db")
    assert (promote(project, "Host"), in_lock(), in_lock("held")["/prod/host"]) == (
        {},
        {"/prod/host": "2", "/prod/pin": "1"},
        None,
    )


def test_a_new_entry_that_cannot_be_promoted_stops_the_run(project, aws, in_lock):
    write(project, "{A: /a}")
    aws.put("/a", "one")
    project.run("lock", "--all")
    free = "Fixed: {ssm: /a, version: 1}, Absent: {ssm: /absent, default: x}, Floats: {secret: '${env}', pin: false}"
    write(project, f"{{A: /a, Host: '/${{env}}/host', {free}}}")
    for env in ("staging", "prod"):
        aws.put(f"/{env}/host", f"{env}-db")
        aws.put_secret(env, "s")
    project.run("lock", "--env", "staging")
    before = project.files()
    assert project.run(*PROMOTE, expect=2).stderr == (
        "error: params.yaml:5: /prod/host is new in prod/us-east-1, and cannot be promoted from staging/us-east-1: "
        "no version holds staging's value\n"
        "  fix: write the tested value to it, if it is a plain parameter; "
        "or first run `parambridge lock --env prod`, which takes the latest version of each new entry\n"
    )
    assert project.files() == before
    project.run("lock", "--env", "prod")
    assert "Host" in promote(project) and in_lock("value")["/prod/host"] == "prod-db"


def test_a_new_path_is_promoted_whole_even_for_one_stack(project, aws, in_lock):
    write(project, "{Flags: {ssm_path: /flags}}")
    project.write("app.yaml", template(parameters=["Stage: {Type: String}", "FlagsA: {Type: String}"]))
    for name in "ab":
        aws.put(f"/flags/{name}", "tested")
    project.run("lock", "--env", "staging")
    aws.put("/flags/b", "untested")
    promote(project, "--stack", "app")
    assert in_lock("value")["/flags/b"] == "tested"


def test_a_source_of_its_own_takes_its_newest_version_with_that_value(project, aws, in_lock):
    write(
        project,
        "{Key: '/${env}/key', Old: '/${env}/old', Token: '/${env}/token'}",
        "!Sub '{{resolve:ssm:/${Stage}/pin}}'",
    )
    aws.put("/prod/old", "tested", "newer")
    for env in ("staging", "prod"):
        aws.put(f"/{env}/token", "same", type="SecureString")
    for name in ("key", "pin"):
        aws.put(f"/prod/{name}", "first")
    for name in ("key", "pin", "old"):
        aws.put(f"/staging/{name}", "tested")
    project.run("lock", "--all")
    for name in ("key", "pin"):
        aws.put(f"/staging/{name}", "untested")
        aws.put(f"/prod/{name}", "tested", "other", "tested", "untested")
    assert promote(project) == {
        "Old": "neither the locked version nor a later one holds staging's value",
        "Token": "staging has a secret of its own, and two secrets cannot be compared",
    }
    assert in_lock() == {"/prod/key": "4", "/prod/pin": "4", "/prod/old": "2", "/prod/token": "1"}
    assert in_lock("value")["/prod/pin"] is None
    before = project.files()
    assert "/prod/token cannot be promoted from staging/us-east-1" in project.run(*PROMOTE, "Token", expect=2).stderr
    assert ": nothing moved, 1 not promoted\nnot promoted:\n  Old: neither" in project.run(*PROMOTE, "Ol*").stdout
    assert project.files() == before
    assert (promote(project, "Old"), in_lock()["/prod/old"], in_lock("held")["/prod/old"]) == ({}, "1", True)


@pytest.mark.parametrize("elsewhere", ["region", "account"])
def test_one_name_in_two_accounts_or_regions_never_exchanges_a_number(project, aws, in_lock, elsewhere):
    role = f"arn:aws:iam::{OTHER}:role/reader"
    staging = "regions: [eu-west-1]" if elsewhere == "region" else f"regions: [us-east-1], role_arn: '{role}'"
    write(project, "{A: /a, B: /b, T: /token}", "'{{resolve:ssm:/pin}}'", staging=staging)
    theirs = aws.client("ssm", "eu-west-1")
    if elsewhere == "account":
        keys = aws.client("sts").assume_role(RoleArn=role, RoleSessionName="test")["Credentials"]
        theirs = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"]).client("ssm")
    for name, kind in (("/a", "String"), ("/b", "String"), ("/pin", "String"), ("/token", "SecureString")):
        aws.put(name, "ours", type=kind)
        for value in ("one", "two"):
            theirs.put_parameter(Name=name, Value=value, Type=kind, Overwrite=True)
    project.run("lock", "--all")
    for name in ("/a", "/pin"):
        aws.put(name, "wrong", "two", "later")
        theirs.put_parameter(Name=name, Value="later", Type="String", Overwrite=True)
    aws.put("/b", "wrong")
    aws.put("/token", "wrong", type="SecureString")
    assert promote(project).keys() == {"B", "T"}
    assert in_lock() == {"/a": "3", "/pin": "3", "/b": "1", "/token": "1"}


def test_a_parameter_that_was_made_again_is_not_taken_by_its_number(project, aws, in_lock):
    write(project, "{A: /a}")
    aws.put("/a", "one")
    project.run("lock", "--env", "prod")
    aws.put("/a", "tested")
    project.run("lock", "--env", "staging")
    aws.client("ssm").delete_parameter(Name="/a")
    aws.put("/a", "x", "untested")
    assert promote(project) == {"A": "it was deleted and created again since staging was locked"}
    assert in_lock("value") == {"/a": "one"}


def test_a_promoted_value_that_is_part_of_a_name_brings_that_names_tested_version(project, aws, in_lock):
    write(project, "{Color: /color}")
    project.write(
        "app.yaml",
        template("!Sub '{{resolve:ssm:/${Color}}}'", parameters=["Stage: {Type: String}", "Color: {Type: String}"]),
    )
    aws.put("/blue", "b")
    aws.put("/green", "tested")
    for env, color in (("prod", "blue"), ("staging", "green")):
        aws.put("/color", color)
        project.run("lock", "--env", env)
    aws.put("/green", "untested")
    assert (promote(project, "Color"), in_lock()) == ({}, {"/color": "2", "/green": "1"})


def test_a_pin_that_set_names_is_paired_with_the_same_set(project, aws, in_lock):
    write(project)
    declared = ["Stage: {Type: String}", "Color: {Type: String, Default: blue}"]
    project.write("app.yaml", template("!Sub '{{resolve:ssm:/${Stage}/${Color}}}'", parameters=declared))
    for name, value in (("/staging/blue", "off"), ("/staging/green", "on"), ("/prod/blue", "off")):
        aws.put(name, value)
    aws.put("/prod/green", "on", "off")
    for flags in ((), ("--set", "Color=green")):
        project.run("lock", "--env", "staging", *flags)
    aws.put("/staging/green", "off")
    assert (promote(project, "--set", "Color=green"), in_lock()["/prod/green"]) == ({}, "1")


def test_two_texts_in_one_property_are_paired_only_if_their_names_agree(project, aws, in_lock):
    write(project)
    choices = (("/audit", "/debug"), ("/prod/a", "/staging/a"))
    texts = (f"!If [IsProd, '{{{{resolve:ssm:{ours}}}}}', '{{{{resolve:ssm:{theirs}}}}}']" for ours, theirs in choices)
    conditions = "Conditions: {IsProd: !Equals [!Ref Stage, prod]}\n"
    project.write("app.yaml", template(*texts, parameters=["Stage: {Type: String}"], more=conditions))
    for ours, theirs in choices:
        aws.put(ours, "true")
        aws.put(theirs, "false")
    project.run("lock", "--all")
    for ours, _ in choices:
        aws.put(ours, "false")
    assert promote(project) == {"ssm:/audit": "staging's lock has no entry for it"}
    assert in_lock() == {"/audit": "1", "/prod/a": "2"}


def test_all_leaves_out_the_source_and_a_live_one_must_have_a_current_lock(project, aws, in_lock):
    write(project, "{A: /a}")
    project.write("params.yaml", project.read("params.yaml").replace("locked: true", "locked: false", 1))
    aws.put("/a", "one")
    project.run("lock", "--all")
    done = project.run("update", "--all", "--from", "staging")
    assert (done.stdout, done.stderr) == ("prod/us-east-1, from staging/us-east-1: up to date\n", "")
    aws.put("/a", "never ran")
    project.run("update", "--env", "staging")
    aws.put("/a", "tested")
    assert project.run(*PROMOTE, expect=2).stderr == (
        "error: params.yaml:3: staging is not locked, and its runs no longer read the /a in its lock\n"
        "  fix: run `parambridge update --env staging`, or give staging `locked: true`\n"
    )
    project.run("update", "--env", "staging")
    assert (promote(project), in_lock("value")) == ({}, {"/a": "tested"})


def test_a_path_gains_only_the_parameters_that_were_tested(project, aws, in_lock):
    write(project, "{Flags: {ssm_path: '/${env}/flags'}}")
    aws.put("/prod/flags/a", "off")
    project.run("lock", "--env", "prod")
    for name in "abc":
        aws.put(f"/staging/flags/{name}", "on")
    project.run("lock", "--env", "staging")
    for name, value in (("a", "on"), ("b", "on"), ("c", "off"), ("d", "on")):
        aws.put(f"/prod/flags/{name}", value)
    assert promote(project) == {
        "ssm:/prod/flags/c": "no version holds staging's value",
        "ssm:/prod/flags/d": "staging's lock has no entry for it",
    }
    result = project.external(env="prod")
    assert {name: text for name, text in result.items() if name.isalnum()} == {"FlagsA": "on", "FlagsB": "on"}


def test_a_label_a_hold_and_a_key_that_staging_lacks_all_stay(project, aws, in_lock):
    keys = "{L: {ssm: /l, environments: {prod: {label: approved}}}, H: /h, P: {environments: {prod: /p}}}"
    write(project, keys)
    for name in ("/l", "/h", "/p"):
        aws.put(name, "one")
    aws.label("/l", 1, "approved")
    project.run("update", "--env", "prod")
    project.run("update", "H", "--env", "prod", "--to", "1", "--hold")
    for name in ("/l", "/h", "/p"):
        aws.put(name, "two")
    project.run("lock", "--env", "staging")
    assert promote(project) == {
        "L": "it follows a label or a stage that staging does not",
        "P": "staging's lock has no entry for it",
    }
    assert set(in_lock().values()) == {"1"}
    assert (promote(project, "H"), in_lock()["/h"], in_lock("held")["/h"]) == ({}, "2", None)


@pytest.mark.parametrize(
    ("staging", "source", "message"),
    [
        ("regions: [us-east-1]", "staging", "staging/us-east-1 has no lock to promote"),
        ("regions: [eu-west-1, eu-west-2]", "staging", "staging is not in us-east-1, and has several locks"),
        ("regions: [us-east-1]", "stagin", "there is no environment named stagin"),
        ("regions: [us-east-1]", "prod", "--from and --env both name prod"),
    ],
)
def test_there_must_be_one_other_lock(project, aws, staging, source, message):
    write(project, staging=staging)
    assert message in project.run("update", "--env", "prod", "--from", source, expect=2).stderr


def test_a_live_environment_is_refused_by_name_and_left_out_of_all(project, aws, in_lock):
    write(project, "{A: /a, B: '/${env}/b'}")
    project.replace("params.yaml", "environments:\n", "environments:\n  dev: {regions: [us-east-1]}\n")
    aws.put("/dev/b", "its own")
    for name in ("/a", "/staging/b", "/prod/b"):
        aws.put(name, "tested")
    project.run("lock", "--env", "staging")
    aws.put("/a", "untested")
    assert project.run(*PROMOTE, "--env", "dev", expect=2).stderr == (
        "error: params.yaml:3: --from would have no effect: dev is not locked, so its runs read the latest from AWS\n"
        "  fix: give dev `locked: true`, or write the value that you want to AWS\n"
    )
    project.run("update", "--all", "--from", "staging")
    assert in_lock("value") == {"/a": "tested", "/prod/b": "tested"}
    assert not (project.folder / "locks/dev.us-east-1.json").exists()
