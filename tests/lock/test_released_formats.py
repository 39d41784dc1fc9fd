"""The locks and snapshots in tests/formats/, against the files that their own release generated from them."""

import json
import re
import shutil

import pytest

from bridge.lock import FORMAT, read_lock, render_lock
from tests.support.environment import NOWHERE, REPOSITORY
from tests.support.terraform import MODULES, Terraform

FORMATS = REPOSITORY / "tests" / "formats"
LOCK, SNAPSHOT = "locks/prod.us-east-1.json", "values/prod.json"
PROD, SET = ("--env", "prod"), ("--set", "Colour=green", "--set", "Tier=gold")


def sample(project, name):
    shutil.copytree(FORMATS / name, project.folder, dirs_exist_ok=True)


def pins(template):
    return re.findall(r"\{\{resolve:.*?\}\}", template)


@pytest.mark.parametrize("name", sorted({path.name for path in FORMATS.iterdir()} - {"1-restart"}))
def test_each_lock_opens_whole(name):
    assert render_lock(read_lock(FORMATS / name / LOCK, env="prod")) == (FORMATS / name / LOCK).read_bytes()


@pytest.mark.parametrize("rotates", [True, False])
def test_an_entry_for_restart_becomes_a_field_of_its_secrets_own(project, rotates):
    sample(project, "1-restart")
    if not rotates:
        project.replace(LOCK, ', "rotates": true', "")
    keyless, own, restart = json.loads(project.read(LOCK))["entries"].values()
    if rotates:
        keyless = {"type": "Secret", "arn": keyless["arn"], "rotates": True, "stamped": keyless["version"]}
    assert json.loads(render_lock(read_lock(project.folder / LOCK, env="prod")))["entries"] == {
        f"secret:{keyless['arn']}": keyless,
        "secret:db": own | {"stamped": restart["version"]},
    }


@pytest.mark.parametrize("name", ["1-restart", "2-stamped"])
def test_a_lock_gives_the_stamp_that_its_release_gave_and_passes_the_check_without_aws(project, name):
    sample(project, name)
    project.run("generate-params", *PROD, "--frozen")
    copies = (project.read(f"{folder}/template.yaml") for folder in ("released", "build/prod/us-east-1/app"))
    old, new = (re.findall(r"PARAMBRIDGE_STAMP.*", copy) for copy in copies)
    assert old == new != []
    project.run("lock", *PROD, "--check")


def test_each_format_has_a_sample():
    assert {json.loads(path.read_text())["format"] for path in FORMATS.glob(f"*/{LOCK}")} == set(range(1, FORMAT + 1))


@pytest.mark.parametrize("name", ["1-held", "2"])
def test_a_lock_gives_what_its_release_gave_and_passes_the_check_without_aws(project, aws, monkeypatch, name):
    monkeypatch.setenv("AWS_ENDPOINT_URL", NOWHERE)
    sample(project, name)
    assert project.external(env="prod", root="infra", frozen="true") == json.loads(project.read(SNAPSHOT))
    project.run("generate-params", *PROD, *SET, "--frozen")
    for stack in ("app", "web"):
        old, new = f"released/{stack}", f"build/prod/us-east-1/{stack}"
        assert project.read(f"{new}/params.json") == project.read(f"{old}/params.json")
        assert pins(project.read(f"{new}/template.yaml")) == pins(project.read(f"{old}/template.yaml")) != []
    project.run("lock", *PROD, env={"AWS_ENDPOINT_URL": aws.url})
    for flags in ((), SET):
        checked = project.run("lock", *PROD, "--check", *flags).stdout
        assert checked == "prod/us-east-1: up to date\nheld:\n  Release: at v1\n"


def test_a_lock_with_publishers_gives_what_its_release_gave_and_passes_the_check_without_aws(project):
    sample(project, "2-published")
    assert project.external(env="prod", root="infra", frozen="true") == json.loads(project.read(SNAPSHOT))
    project.run("generate-params", *PROD, "--frozen", "--stack", "app")
    for name in ("params.json", "template.yaml"):
        assert project.read(f"build/prod/us-east-1/app/{name}") == project.read(f"released/app/{name}")
    project.run("lock", *PROD, "--check")


def test_a_lock_with_tasks_gives_the_stamp_that_its_release_gave(project):
    sample(project, "2-tasks")
    project.run("generate-params", *PROD, "--frozen")
    assert project.read("build/prod/us-east-1/app/template.yaml") == project.read("released/app/template.yaml")
    project.run("lock", *PROD, "--check")


def test_a_lock_of_format_1_with_no_unmarked_pin_passes_the_check_as_it_is(project):
    sample(project, "1-held")
    project.replace(LOCK, '"ssm:/app/green": true', '"ssm:/app/green": true,\n    "ssm:/web/gold": true')
    assert project.run("lock", *PROD, "--check").stdout.startswith("prod/us-east-1: up to date\n")


def test_todays_module_reads_a_released_snapshot(project):
    sample(project, "1-held")
    module = f'module "params" {{\n  source = "{MODULES / "snapshot"}"\n  file = "{SNAPSHOT}"\n}}\n'
    project.write("main.tf", module + 'output "values" {\n  value = module.params.values\n}\n')
    terraform = Terraform(project.folder).init()
    terraform.apply()
    assert terraform.outputs()["values"] == {
        "FlagsDarkMode": "on",
        "Host": "db3.internal",
        "Ips": "10.0.0.0/24,10.0.1.0/24",
        "Release": "1.0",
    }


@pytest.mark.parametrize("flags", [(), ("--stack", "app")])
def test_the_first_write_marks_what_format_1_left_unmarked(project, aws, flags):
    sample(project, "1-held")
    assert "no version moves; would write" in project.run("lock", *PROD, "--check", expect=1).stdout
    aws.put("/app/blue", "one", "two")
    project.run("update", "/app/blue", *PROD, *flags)
    assert "/web/gold" not in project.run("lock", *PROD).stderr
    lock = json.loads(project.read(LOCK))
    assert (lock["format"], lock["set"].keys()) == (2, {"ssm:/app/green", "ssm:/web/gold"})
    assert (lock["entries"]["ssm:/web/gold"]["version"], lock["entries"]["ssm:/app/release"]["held"]) == ("2", True)
    project.run("lock", *PROD, "--prune")
    assert "/web/gold" not in project.read(LOCK)


def test_previous_is_never_guessed_for_an_entry_of_format_1(project, aws):
    sample(project, "1-held")
    aws.put("/app/host", "db1.internal", "db2.internal", "db3.internal")
    before = project.files()
    assert project.run("update", "Host", *PROD, "--to", "previous", expect=2).stderr == (
        "error: params.yaml:7: Host: the lock has no record of an earlier version of /app/host\n"
        f"  fix: give --to a version; `git log -p {LOCK}` shows those that it has had\n"
    )
    assert project.files() == before
