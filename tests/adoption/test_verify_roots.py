"""`init --verify` compares each look-up with its key, in a manifest that someone may have edited."""

import pytest

from bridge.adoption.verify.comparisons import Agreement
from bridge.commands.init import verify
from tests.adoption.test_terraform_code import BOTH, ENV, HOST, data, output, parameter

CODE = (
    ENV
    + 'provider "aws" { region = "eu-west-1" }\n'
    + HOST
    + data("aws_ssm_parameter", 'count = var.environment == "dev" ? 1 : 0\nname = "/debug"', "debug")
    + data("terraform_remote_state", 'backend = "s3"\nconfig = { bucket = "b", key = "k", role_arn = "r" }')
    + output("data.terraform_remote_state.x.outputs.vpc")
    + parameter("aws_vpc.v.id", "left")
)
DEBUG, STATE = "data.aws_ssm_parameter.debug[0]", "data.terraform_remote_state.x.outputs.vpc"
HOST_NAME = "data.aws_ssm_parameter.host"


@pytest.fixture
def edited(init, project):
    def run(*edits):
        project.write("params.yaml", init({"main.tf": CODE}, BOTH).text)
        for old, new in edits:
            project.replace("params.yaml", old, new)
        return verify(project.folder)

    return run


def rows(found, outcome):
    return [(each.env, each.name, each.in_manifest) for each in found if each.outcome is outcome]


@pytest.mark.parametrize(
    "edits", [[], [("Host", "Renamed")], [("/app/${env}/host", "\n    ssm: /app/${env}/host\n    region: eu-west-1")]]
)
def test_the_same_sources_are_the_same_however_they_are_written(edited, edits):
    found = edited(*edits)
    assert [row[:2] for row in rows(found, Agreement.SAME)] == [
        *(("dev", name) for name in (HOST_NAME, DEBUG, STATE)),
        *(("prod", name) for name in (HOST_NAME, STATE)),
    ]
    assert rows(found, Agreement.UNKNOWN) == [(None, "data.aws_ssm_parameter.left", None)]


@pytest.mark.parametrize(
    ("edits", "differences"),
    [
        ([("/app/${env}/host", "/app/dev/host")], [("prod", HOST_NAME, "ssm:/app/dev/host")]),
        ([("Host: /app/${env}/", "Host: /app/dev/"), ("Host", "Renamed")], [("prod", HOST_NAME, "ssm:/app/dev/host")]),
        ([("{ssm: /debug}", "{ssm: /debug, label: old}")], [("dev", DEBUG, "ssm:/debug?label=old")]),
        ([("{ssm: /debug}", "{ssm: /debug, region: us-east-1}")], [("dev", DEBUG, "ssm:/debug?region=us-east-1")]),
        ([("{ssm: /debug}", "{value: loud}")], [("dev", DEBUG, "value:")]),
        ([("dev: {ssm: /debug}", "prod: {ssm: /debug}")], [("dev", DEBUG, None), ("prod", DEBUG, "ssm:/debug")]),
        ([("[Host, Vpc]", "[Vpc]")], [(env, HOST_NAME, None) for env in BOTH]),
        ([("    role_arn: r\n", "")], [(env, STATE, "terraform_output:vpc?state=s3://b/k") for env in BOTH]),
    ],
)
def test_an_edit_that_changes_a_source_is_a_difference(edited, edits, differences):
    assert rows(edited(*edits), Agreement.DIFFERS) == differences


def test_an_entry_with_a_role_that_the_code_lacks_is_not_called_the_same(edited):
    found = edited(("{ssm: /debug}", "{ssm: /debug, role_arn: 'arn:aws:iam::999999999999:role/r'}"))
    assert ("dev", DEBUG, "ssm:/debug") in rows(found, Agreement.UNKNOWN)


def test_a_root_that_the_manifest_lacks_is_not_called_the_same(edited, project):
    found = edited(('dir: "."', "dir: elsewhere"))
    assert {each.outcome for each in found} == {Agreement.UNKNOWN}
    assert project.run("init", "--verify", expect=1).stdout.startswith("Nothing could be compared\n")


def test_verify_fails_in_a_folder_with_nothing_to_compare(project):
    project.write("main.tf", 'resource "aws_sns_topic" "a" {}\n')
    project.run("init", "--env", "prod", "--region", "us-east-1")
    counts = project.run("init", "--verify", "--format", "json", expect=1).json["verify"]
    assert counts == {"same": 0, "differs": 0, "unknown": 0, "rows": []}


def test_the_command_exits_1_on_a_difference_and_writes_nothing(edited, project):
    edited()
    assert "5 the same, 0 different, 1 not compared" in project.run("init", "--verify").stdout
    project.replace("params.yaml", "/app/${env}/host", "/app/dev/host")
    before = project.files()
    row = "main.tf:3  root main  prod/eu-west-1  data.aws_ssm_parameter.host  ssm:/app/prod/host  ssm:/app/dev/host"
    assert row in project.run("init", "--verify", expect=1).stdout
    assert project.run("init", "--verify", "--format", "json", expect=1).json["verify"]["differs"] == 1
    assert project.files() == before


def test_verify_needs_a_manifest_and_takes_no_option_for_a_new_one(project):
    assert "there is no params.yaml in ." in project.run("init", "--verify", expect=2).stderr
    assert "--verify writes no manifest" in project.run("init", "--verify", "--force", expect=2).stderr


def test_a_path_that_reads_deeper_than_the_code_differs(init, project):
    lookup = 'data "aws_ssm_parameters_by_path" "a" { path = "/a" }\n'
    made = init({"main.tf": lookup + "locals { a = data.aws_ssm_parameters_by_path.a.values }"})
    project.write("params.yaml", made.text.replace("    recursive: false\n", ""))
    [row] = verify(project.folder)
    assert (row.outcome, row.in_files, row.in_manifest) == (
        Agreement.DIFFERS,
        "ssm_path:/a?recursive=false",
        "ssm_path:/a",
    )


def test_a_name_with_the_account_in_it_is_compared_without_knowing_the_account(init, project):
    code = 'data "aws_caller_identity" "me" {}\n' + parameter('"/${data.aws_caller_identity.me.account_id}/host"')
    project.write("params.yaml", init({"main.tf": code}).text)
    assert rows(verify(project.folder), Agreement.SAME) == [("dev", "data.aws_ssm_parameter.x", "ssm:/${account}/host")]


def test_a_local_state_is_the_same_through_a_link(init, project):
    code = data("terraform_remote_state", 'backend = "local"\nconfig = { path = "net/a.tfstate" }')
    made = init({"main.tf": code + output("data.terraform_remote_state.x.outputs.vpc"), "net/a.tfstate": "{}"})
    (project.folder / "link").symlink_to("net")
    project.write("params.yaml", made.text.replace("net/a.tfstate", "link/a.tfstate"))
    assert rows(verify(project.folder), Agreement.SAME) == [("dev", STATE, "terraform_output:vpc?state=net/a.tfstate")]


def test_one_parameter_of_a_path_is_not_the_path_while_its_role_is_blank(project):
    lookup = 'data "aws_ssm_parameters_by_path" "flags" { path = "/flags" }\n'
    project.write("main.tf", lookup + "locals { a = data.aws_ssm_parameters_by_path.flags.names }")
    project.write(
        "params.yaml",
        "version: 1\nenvironments: {dev: {regions: [us-east-1], vars: {role: }}}\n"
        'parameters: {Flags: {ssm_path: /flags, recursive: false, role_arn: "${role}"}}\n'
        "terraform: {main: {dir: ., keys: [FlagsA]}}\n",
    )
    [row] = verify(project.folder)
    assert (row.outcome, row.reason) == (Agreement.DIFFERS, "the root does not get its key here")
