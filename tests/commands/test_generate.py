"""`generate-params`: what is written where, and what is tidied away."""

import json

import pytest
import yaml

from tests.support.building import untied
from tests.support.manifests import write_manifest, write_template
from tests.support.project import Project

TYPED = {"A": "012345678901", "B": "no", "C": "1.20", "D": "0755", "E": "2024-01-01"}
READERS = {
    "cli": lambda text: {row["ParameterKey"]: row["ParameterValue"] for row in json.loads(text)},
    "deploy": lambda text: dict(row.split("=", 1) for row in json.loads(text)),
    "codepipeline": lambda text: json.loads(text)["Parameters"],
    "sam": yaml.safe_load,
}
FOLDER = "build/dev/us-east-1"
TWO_STACKS = "stacks:\n  one: {template: one.yaml}\n  two: {template: two.yaml}"


@pytest.fixture
def two_stacks(project):
    write_manifest(project, "A: {value: a}\nB: {value: b}", TWO_STACKS)
    write_template(project, "one.yaml", "A")
    write_template(project, "two.yaml", "B")
    return project


def built(project):
    return sorted(name.removeprefix(f"{FOLDER}/") for name in project.files() if name.startswith("build/"))


@pytest.mark.parametrize("format", READERS)
def test_scalars_stay_as_typed_in_every_format(project, format):
    write_manifest(project, "".join(f"{key}:\n  value: {text}\n" for key, text in TYPED.items()))
    project.run("generate-params", "--env", "dev", "--format", format)
    written = project.read(f"{FOLDER}/{'params.sam.yaml' if format == 'sam' else 'params.json'}")
    assert READERS[format](written) == TYPED
    assert project.run("generate-params", "--env", "dev", "--format", format, "--stdout").stdout == written


def test_a_bom_crlf_and_an_awkward_folder_change_nothing(two_stacks, tmp_path):
    awkward = Project(tmp_path / "my infra (é)")
    for name, content in two_stacks.files().items():
        awkward.write(name, b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"))
    for project in (two_stacks, awkward):
        project.run("generate-params", "--env", "dev")
    assert awkward.read(f"{FOLDER}/one/params.json") == two_stacks.read(f"{FOLDER}/one/params.json")
    assert untied(awkward.read(f"{FOLDER}/one/template.yaml")) == awkward.read("one.yaml")


def test_a_file_that_would_not_change_is_not_touched(two_stacks):
    assert two_stacks.run("generate-params", "--env", "dev").stderr == (
        f"wrote {FOLDER}/one: 1 parameter\nwrote {FOLDER}/two: 1 parameter\n"
    )
    inodes = {name: (two_stacks.folder / FOLDER / name / "params.json").stat().st_ino for name in ("one", "two")}
    two_stacks.replace("params.yaml", "value: b", "value: c")
    assert two_stacks.run("generate-params", "--env", "dev").stderr == (
        f"unchanged {FOLDER}/one: 1 parameter\nwrote {FOLDER}/two: 1 parameter\n"
    )
    kept = [
        name
        for name, inode in inodes.items()
        if (two_stacks.folder / FOLDER / name / "params.json").stat().st_ino == inode
    ]
    assert kept == ["one"]


def test_one_bad_stack_leaves_every_output_as_it_was(two_stacks):
    two_stacks.run("generate-params", "--env", "dev")
    two_stacks.replace("params.yaml", "value: a", "value: new")
    write_template(two_stacks, "two.yaml", "B: {Type: Number}", "Unbound")
    before = two_stacks.files()
    assert two_stacks.run("generate-params", "--all", expect=2).stderr.count("Unbound") >= 1
    assert two_stacks.files() == before


def test_set_and_out_and_a_run_from_a_subfolder(two_stacks):
    below = Project(two_stacks.folder / "below")
    below.run(
        "generate-params", "--env", "dev", "--stack", "one", "--set", "A=x=y", "--out", "here", "--format", "deploy"
    )
    assert json.loads(below.read("here/dev/us-east-1/one/params.json")) == ["A=x=y"]
    assert below.run("generate-params", "--env", "dev", "--set", "AA=1", expect=2).stderr == (
        "error: --set AA: no template here has that parameter\n  fix: did you mean A?\n"
    )
    assert built(two_stacks) == []


def test_stdout_takes_one_stack_and_stops_when_the_copy_matters(two_stacks, aws):
    aws.put("/host", "db")
    arguments = ("generate-params", "--env", "dev", "--stdout")
    assert "--stdout takes one stack, and dev has 2" in two_stacks.run(*arguments, expect=2).stderr
    two_stacks.write(
        "one.yaml", "Resources:\n  T: {Type: AWS::SNS::Topic, Properties: {DisplayName: '{{resolve:ssm:/host}}'}}"
    )
    result = two_stacks.run(*arguments, "--stack", "one", expect=2)
    assert (result.stdout, "only its generated copy pins" in result.stderr) == ("", True)
    write_template(two_stacks, "one.yaml", "H: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /host}")
    two_stacks.run("lock", "--env", "dev")
    assert "fit only the pinned copy" in two_stacks.run(*arguments, "--stack", "one", "--frozen", expect=2).stderr
    assert built(two_stacks) == []


def test_stale_outputs_go_and_other_files_stay(two_stacks):
    two_stacks.run("generate-params", "--all")
    two_stacks.write(f"{FOLDER}/two/notes.txt", "mine")
    two_stacks.write(f"{FOLDER}/two/template.yaml", "edited by hand")
    environments = "version: 1\nenvironments:\n  dev: {regions: [us-east-1]}\n"
    write_manifest(two_stacks, "A: {value: a}", "stacks:\n  one: {template: one.yaml}", environments=environments)
    two_stacks.run("generate-params", "--all", "--format", "sam")
    assert built(two_stacks) == [
        ".gitignore",
        ".parambridge.json",
        "one/params.sam.yaml",
        "one/template.yaml",
        "two/notes.txt",
        "two/template.yaml",
    ]
    assert not (two_stacks.folder / "build" / "prod").exists()


def test_a_run_for_one_stack_or_another_manifest_leaves_the_rest(two_stacks):
    two_stacks.run("generate-params", "--env", "dev")
    before = built(two_stacks)
    two_stacks.run("generate-params", "--env", "dev", "--stack", "one")
    two_stacks.write(
        "other.yaml", "version: 1\nenvironments: {dev: {regions: [us-east-1]}}\nparameters: {C: {value: c}}"
    )
    two_stacks.run("generate-params", "--all", "--manifest", "other.yaml")
    assert built(two_stacks) == sorted([*before, "params.json"])


def test_a_stack_can_keep_to_some_regions(two_stacks):
    environments = "version: 1\nenvironments:\n  dev: {regions: [us-east-1, eu-west-1]}\n"
    stacks = TWO_STACKS.replace("two.yaml", "two.yaml, regions: [eu-west-1]")
    write_manifest(two_stacks, "A: {value: a}\nB: {value: b}", stacks, environments=environments)
    wrote = [line.split()[1] for line in two_stacks.run("generate-params", "--all").stderr.splitlines()]
    assert wrote == ["build/dev/us-east-1/one:", "build/dev/eu-west-1/one:", "build/dev/eu-west-1/two:"]
    two_stacks.replace("params.yaml", "[eu-west-1]", "[eu-west-2]")
    assert "no environment is in eu-west-2" in two_stacks.run("targets", expect=2).stderr


def test_a_list_that_commas_cannot_join_is_refused_with_no_template_too(project):
    write_manifest(project, "L: {value: ['a,b', c]}")
    assert "item 1 of its list holds a comma" in project.run("generate-params", "--env", "dev", expect=2).stderr


def test_a_set_that_no_fix_would_print_is_not_printed_without_stacks_either(project, store):
    write_manifest(project, "Db: /db/password")
    arguments = ["generate-params", "--env", "dev", "--stdout", "--set", "Db=hunter2"]
    refused = project.run(*arguments, expect=2)
    assert "Db may be a credential, so it is not printed" in refused.stderr
    assert "hunter2" not in refused.stdout + refused.stderr
    write_manifest(project, "Db: {ssm: /db/password, sensitive: false}")
    assert "hunter2" in project.run(*arguments).stdout


@pytest.mark.parametrize("name", ["Db", "Bound"])
def test_a_set_in_place_of_a_secret_is_private(project, store, name):
    """No parameter is NoEcho, and no name says that it holds a credential. An ARN and a reference are none."""
    stacks = "stacks:\n  app: {template: t.yaml, parameters: {Bound: Db, Where: Db.arn}}"
    write_manifest(project, "Db: {secret: shop/db}", stacks)
    others = ["--set", "Where=arn:aws:secretsmanager:us-east-1:123456789012:secret:shop/db-AbCdEf"]
    others += ["--set", "Bound={{resolve:secretsmanager:other:SecretString:::1}}"] if name == "Db" else []
    write_template(project, "t.yaml", *{name, "Bound"}, "Where")
    arguments = ["generate-params", "--env", "dev", *others, "--set", f"{name}=hunter2"]
    refused = project.run(*arguments, "--stdout", expect=2)
    assert refused.stderr.count("is not printed") == 1
    assert f"{name} of stack app may be a credential, so it is not printed" in refused.stderr
    assert "hunter2" not in refused.stdout + refused.stderr
    project.run(*arguments, "--out", "out")
    assert "/app/params.json" in project.read("out/dev/us-east-1/.gitignore").splitlines()


def test_a_set_in_place_of_an_arn_or_of_a_harmless_key_is_printed(project, store):
    stacks = "stacks:\n  app: {template: t.yaml, parameters: {Db: Db.arn, Where: ApiToken}}"
    write_manifest(project, "Db: {secret: shop/db}\nApiToken: {ssm: /token, sensitive: false}", stacks)
    write_template(project, "t.yaml", "Db", "Where")
    printed = project.run("generate-params", "--env", "dev", "--stdout", "--set", "Db=Db-x", "--set", "Where=Where-x")
    assert [row["ParameterValue"] for row in printed.json] == ["Db-x", "Where-x"]
