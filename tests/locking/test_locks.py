"""`lock` and `update`."""

import base64
import json

import pytest

from tests.support.environment import NOWHERE
from tests.support.manifests import write_manifest, write_template
from tests.support.project import execute

LOCK = "locks/prod.us-east-1.json"
CONSUMERS = "stacks:\n  app: {template: app.yaml}\nterraform:\n  net: {dir: ., keys: [A]}"


@pytest.fixture
def locked(project, aws):
    """A is used by a stack and a root, and B by the stack alone."""
    aws.put("/a", "a1")
    aws.put("/b", "b1")
    write_manifest(project, "A: /a\nB: /b", CONSUMERS)
    write_template(project, "app.yaml", "A", "B")
    project.run("lock", "--env", "prod")
    return project


def entries(project):
    return json.loads(project.read(LOCK))["entries"]


def versions(project):
    return {address: entry.get("version") for address, entry in entries(project).items()}


def test_lock_adds_and_drops_but_moves_nothing(locked, aws):
    aws.put("/a", "a2")
    aws.put("/c", "c1", "c2")
    write_manifest(locked, "A: /a\nC: /c\nAlso: /a")
    before = locked.files()
    checked = locked.run("lock", "--env", "prod", "--check", expect=1).stdout
    assert locked.run("lock", "--env", "prod", "--dry-run").stdout == checked
    assert "1 added, 1 removed; would write" in checked and locked.files() == before
    assert locked.run("lock", "--env", "prod").stdout == (
        "prod/us-east-1: 1 added, 1 removed; wrote locks/prod.us-east-1.json\n"
        "  value  change   old    new    affects\n"
        "  B      removed  v1 b1\n"
        "  C      added           v2 c2\n"
    )
    assert versions(locked) == {"ssm:/a": "1", "ssm:/c": "2"}
    assert locked.external(env="prod")["Also"] == "a1"


def test_a_whole_lock_is_checked_without_aws_and_is_not_touched(locked):
    locked.write(LOCK, b"\xef\xbb\xbf" + locked.read(LOCK).replace("\n", "\r\n").encode())
    before = locked.files()
    for flags in ([], ["--check"]):
        assert locked.run("lock", "--env", "prod", *flags, env={"AWS_ENDPOINT_URL": NOWHERE}).stdout == (
            "prod/us-east-1: up to date\n"
        )
    assert locked.files() == before


def test_update_shows_old_and_new_and_who_is_affected(locked, aws):
    aws.put("/a", "a2")
    aws.put("/b", "b|`2`")
    before = locked.files()
    assert locked.run("update", "--env", "prod", "--check", expect=1).stdout == (
        "prod/us-east-1: 2 moved; would write locks/prod.us-east-1.json\n"
        "  value  change  old    new       affects\n"
        "  A      moved   v1 a1  v2 a2     stack app, root net\n"
        "  B      moved   v1 b1  v2 b|`2`  stack app\n"
    )
    assert locked.run("update", "--env", "prod", "--dry-run", "--format", "markdown").stdout == (
        "### prod/us-east-1\n\n"
        "2 moved; would write locks/prod.us-east-1.json\n\n"
        "| Value | Change | Old | New | Affects |\n"
        "| --- | --- | --- | --- | --- |\n"
        "| `A` | moved | `v1 a1` | `v2 a2` | stack app, root net |\n"
        "| `B` | moved | `v1 b1` | `` v2 b\\|`2` `` | stack app |\n\n"
    )
    assert locked.files() == before
    report = locked.run("update", "A", "--env", "prod", "--format", "json").json
    (change,) = report["targets"][0].pop("changes")
    assert report == {
        "changed": True,
        "written": True,
        "targets": [
            {"env": "prod", "region": "us-east-1", "lock": LOCK, "changed": True, "from": None}
            | {"snapshots": [], "not_promoted": [], "held": [], "waiting": []}
        ],
    }
    assert change["old"].pop("modified") < change["new"].pop("modified")
    assert change == {
        "action": "moved",
        "keys": ["A"],
        "address": "ssm:/a",
        "old_address": None,
        "secret": False,
        "held": False,
        "old_publisher": None,
        "publisher": None,
        "old": {"type": "String", "version": "1", "value": "a1"},
        "new": {"type": "String", "version": "2", "value": "a2"},
        "diff": [],
        "stacks": ["app"],
        "roots": ["net"],
    }
    assert versions(locked) == {"ssm:/a": "2", "ssm:/b": "1"}


@pytest.mark.parametrize("choice", [["a"], ["/a"], ["A*"], ["--root", "net"]])
def test_update_takes_a_key_a_name_a_glob_or_a_consumer(locked, aws, choice):
    aws.put("/a", "a2")
    aws.put("/b", "b2")
    assert "stack app, root net" in locked.run("update", *choice, "--env", "prod").stdout
    assert versions(locked) == {"ssm:/a": "2", "ssm:/b": "1"}


def test_update_to_a_version(locked, aws):
    aws.put("/a", "a2", "a3")
    locked.run("update", "A", "--env", "prod", "--to", "2")
    assert locked.external(env="prod")["A"] == "a2"
    locked.run("update", "A", "--env", "prod", "--to", "v1")
    assert locked.external(env="prod")["A"] == "a1"
    assert locked.run("update", "A", "--env", "prod", "--to", "9", expect=2).stderr.startswith(
        "error: params.yaml:6: A: /a in us-east-1 has no version 9; the latest is 3\n"
    )
    assert "--to moves one value in one target" in locked.run("update", "--env", "prod", "--to", "2", expect=2).stderr


def test_update_of_something_that_is_not_locked_is_an_error(locked):
    write_manifest(locked, "A: /a\nB: /b\nSize: {value: 1}", CONSUMERS)
    assert locked.run("update", "Size", "/aa", "B", "--root", "net", "--env", "prod", expect=2).stderr == (
        "error: params.yaml:8: Size is a `value:`, which is not locked\n  fix: edit its value in the manifest\n"
        "error: params.yaml: no key or source matches /aa\n  fix: did you mean /a?\n"
        "error: params.yaml:7: the chosen stacks and roots do not use B\n  fix: leave out --stack and --root\n"
    )


def test_a_missing_source_blocks_only_its_own_users(locked, aws):
    aws.put("/a", "a2")
    write_manifest(locked, "A: /a\nLater: /later", "terraform:\n  net: {dir: ., keys: [A]}")
    before = locked.files()
    locked.run("lock", "--env", "prod", expect=2)
    locked.run("update", "--env", "prod", expect=2)
    locked.run("lock", "--env", "prod", "--root", "net")
    assert locked.files() == before
    assert locked.run("update", "A", "--env", "prod").stderr.startswith("warning: params.yaml:7: Later: the parameter")
    assert versions(locked) == {"ssm:/a": "2", "ssm:/b": "1"}


def test_only_update_takes_in_new_children_and_a_parameter_that_now_exists(project, aws):
    aws.put("/f/one", "1")
    aws.put("/f/gone", "1")
    write_manifest(project, "Flags: {ssm_path: /f}\nT: {ssm: /t, default: 30}")
    project.run("lock", "--env", "prod")
    assert entries(project)["ssm:/t"] == {"type": "Absent"}
    aws.put("/f/one", "2")
    aws.put("/f/two", "2")
    aws.put("/t", "60")
    aws.client("ssm").delete_parameter(Name="/f/gone")
    assert project.run("lock", "--env", "prod").stdout == "prod/us-east-1: up to date\n"
    project.run("update", "FlagsOne", "--env", "prod")
    result = project.external(env="prod")
    assert (result["FlagsOne"], result["FlagsGone"], "FlagsTwo" in result, result["T"]) == ("2", "1", False, "30")
    project.run("update", "Flags", "T", "--env", "prod")
    result = project.external(env="prod")
    assert (result["FlagsTwo"], "FlagsGone" in result, result["T"], result["_warnings"]) == ("2", False, "60", "")


def test_a_path_that_one_consumer_moves_stays_whole_for_the_others(project, aws):
    aws.put("/f/one", "1")
    write_manifest(project, "Flags: {ssm_path: /f}", "stacks:\n  app: {template: app.yaml}")
    write_template(project, "app.yaml", "FlagsOne")
    project.run("lock", "--env", "prod")
    aws.put("/f/two", "2")
    project.run("update", "--stack", "app", "--env", "prod")
    assert project.external(env="prod")["FlagsTwo"] == "2"


def test_a_parameter_made_again_under_the_same_number_has_moved(locked, aws):
    aws.client("ssm").delete_parameter(Name="/a")
    aws.put("/a", "other")
    result = locked.run("update", "--env", "prod")
    assert "v1 a1  v1 other" in result.stdout
    assert '"recreated": true' in locked.read(LOCK)


def test_a_secret_moves_only_with_its_version_id(project, aws):
    first = aws.put_secret("db", "1")
    write_manifest(project, "Db: {secret: db}")
    project.run("lock", "--env", "prod")
    aws.client("secretsmanager").update_secret(SecretId="db", Description="edited")
    project.run("update", "--env", "prod", "--check")
    second = aws.put_secret("db", "2")
    assert f"{first[:8]} (secret)  {second[:8]} (secret)" in project.run("update", "--env", "prod").stdout
    project.run("update", "Db", "--env", "prod", "--to", first)
    assert project.external(env="prod")["Db.version"] == first


def test_a_reverted_lock_is_held_to_min_version(locked):
    write_manifest(locked, "A:\n  ssm: /a\n  min_version: 4")
    assert locked.external(env="prod", expect=2).stderr == (
        "error: params.yaml:8: A is locked at version 1, below min_version 4\n"
        "  fix: run `parambridge update A --env prod`\n"
    )


def test_a_switch_of_source_is_quiet_if_the_value_is_the_same_and_stops_if_not(locked, aws):
    aws.put("/new/a", "a1")
    aws.put("/new/b", "different")
    write_manifest(locked, "A: /new/a\nB: /b")
    assert locked.external(env="prod", expect=2).stderr.startswith(
        "error: params.yaml:6: A now reads ssm:/new/a, but is locked from ssm:/a\n"
    )
    assert locked.run("lock", "--env", "prod").stderr == ""
    assert locked.external(env="prod")["A.name"] == "/new/a"

    write_manifest(locked, "A: /new/a\nB: /new/b")
    before = locked.files()
    assert locked.run("lock", "--env", "prod", expect=2).stderr == (
        "error: params.yaml:7: B would change with its source in prod/us-east-1: "
        "from 'b1' (ssm:/b) to 'different' (ssm:/new/b)\n"
        "  fix: if that is meant, run `parambridge update B --env prod`\n"
    )
    assert locked.files() == before
    locked.run("update", "A", "--env", "prod")
    locked.external(env="prod", keys="B", expect=2)
    assert "B      switched  v1 b1  v1 different" in locked.run("update", "B", "--env", "prod").stdout
    assert set(entries(locked)) == {"ssm:/new/a", "ssm:/new/b"}


def test_a_switch_to_an_address_that_is_already_locked_is_still_a_gap(locked):
    write_manifest(locked, "A: /b\nB: /b")
    assert "A now reads ssm:/b" in locked.external(env="prod", expect=2).stderr
    assert "from 'a1' (ssm:/a) to 'b1' (ssm:/b)" in locked.run("lock", "--env", "prod", expect=2).stderr


def test_a_gap_names_the_command_to_run(locked):
    write_manifest(locked, "A: /a\nC: /c")
    assert locked.external(env="prod", expect=2).stderr == (
        "error: params.yaml:7: C: locks/prod.us-east-1.json has no entry for ssm:/c\n"
        "  fix: run `parambridge lock --env prod` and commit the lock\n"
    )
    for how in (
        {"stdin": '{"env": "dev", "frozen": "true"}'},
        {"stdin": '{"env": "dev"}', "env": {"PARAMBRIDGE_FROZEN": "1"}},
    ):
        assert locked.run("external", expect=2, **how).stderr == (
            "error: dev/us-east-1 is read from its lock, and locks/dev.us-east-1.json does not exist\n"
            "  fix: run `parambridge lock --env dev` and commit the lock\n"
        )


def test_a_live_run_ignores_the_lock_and_a_frozen_one_reads_it(locked, aws):
    locked.run("lock", "--env", "dev")
    aws.put("/a", "a2")
    locked.run("generate-params", "--env", "dev")
    assert locked.parameters("app", "dev")["A"] == "a2"
    locked.run("generate-params", "--env", "dev", "--frozen")
    assert locked.parameters("app", "dev")["A"] == "a1"


@pytest.mark.parametrize("command", [["external"], ["generate-params", "--env", "prod"], ["tfvars", "--env", "prod"]])
def test_a_lock_only_run_calls_nothing_and_does_not_import_boto3(locked, wire, command):
    locked.write("main.tf", 'variable "a" {}')
    variables = {"PYTHONPROFILEIMPORTTIME": "1", "AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
    imports = locked.run(*command, stdin='{"env": "prod"}', env=variables).stderr
    assert ("bridge.resolve.resolver" in imports, "boto" in imports, wire.calls) == (True, False, [])


def test_a_failure_in_one_region_changes_no_lock_in_another(project, aws):
    aws.put("/a", "1")
    write_manifest(
        project, "A: /a", environments="version: 1\nenvironments:\n  prod: {regions: [us-east-1, eu-west-1]}\n"
    )
    assert "does not exist in eu-west-1" in project.run("lock", "--all", expect=2).stderr
    assert [path.name for path in project.folder.iterdir()] == ["params.yaml"]


def test_branches_that_move_neighbours_merge_and_a_real_conflict_is_explained(locked, aws):
    def git(*arguments, expect=0):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        execute(["git", *identity, *arguments], cwd=locked.folder, expect=expect)

    def branch(name, key, value):
        git("checkout", "-b", name, "base")
        aws.put(f"/{key}", value)
        locked.run("update", key, "--env", "prod")
        git("commit", "-am", name)

    git("init", "-b", "base")
    git("add", ".")
    git("commit", "-m", "base")
    branch("first", "a", "a2")
    branch("second", "b", "b2")
    git("merge", "first", "-m", "merge")
    assert versions(locked) == {"ssm:/a": "2", "ssm:/b": "2"}
    branch("third", "a", "a3")
    git("merge", "first", "-m", "merge", expect=1)
    assert locked.external(env="prod", expect=2).stderr == (
        "error: locks/prod.us-east-1.json:7: the lock has merge conflict markers\n"
        "  fix: keep one side of each conflict, then run `parambridge lock --env prod`; "
        "for a value that both branches moved, `parambridge update KEY --env prod`\n"
    )


def test_a_pin_holds_no_value_until_a_key_needs_it_and_then_does_not_move(project, aws):
    aws.put("/a", "a1")
    project.write("t.yaml", "Resources:\n  T: {Type: AWS::SNS::Topic, Properties: {DisplayName: '{{resolve:ssm:/a}}'}}")
    stacks = "stacks:\n  app: {template: t.yaml}"
    write_manifest(project, "", stacks)
    project.run("lock", "--env", "prod")
    assert "value" not in entries(project)["ssm:/a"]
    aws.put("/a", "a2")
    write_manifest(project, "A: /a", stacks)
    project.run("lock", "--env", "prod")
    project.run("lock", "--env", "prod", "--stack", "app")
    assert project.external(env="prod")["A"] == "a1"
    assert "A      moved   v1 a1  v2 a2  stack app" in project.run("update", "--env", "prod").stdout


@pytest.mark.parametrize("source", ["{secret: s}", "{ssm: /s, sensitive: true}", "/secure"])
def test_a_value_that_becomes_a_secret_is_not_shown_on_its_way(locked, aws, source):
    aws.put("/s", "a1")
    aws.put("/secure", "a1", type="SecureString")
    aws.put_secret("s", "a1")
    write_manifest(locked, f"A: {source}")
    hidden = "a value that is not shown"
    assert f"from {hidden} (ssm:/a) to {hidden}" in locked.run("lock", "--env", "prod", expect=2).stderr
    change = locked.run("update", "A", "--env", "prod", "--format", "json").json["targets"][0]["changes"][0]
    assert (change["secret"], change["old"]["value"], change["new"]["value"]) == (True, None, None)


def test_user_data_made_from_a_decoded_value_is_scrubbed_with_it(project, aws):
    aws.put("/t", base64.b64encode(b"echo marked-secret\n").decode())
    project.write("boot.sh", "#!/bin/sh\n{{ bridge.T }}")
    project.write("other.sh", "#!/bin/sh\necho other\n")
    rest = "Boot: {user_data: boot.sh}\nOther: {user_data: other.sh, gzip: true}"
    write_manifest(project, "T: {ssm: /t, decode: true}\n" + rest)
    project.run("lock", "--env", "prod")
    other = entries(project)["user_data:other.sh?gzip=true"]
    project.write("boot.sh", "#!/bin/sh\n")
    write_manifest(project, "T: {ssm: /t, sensitive: true}\n" + rest, "terraform:\n  net: {dir: ., keys: [Other]}")
    said = project.run("lock", "--env", "prod", "--check", expect=1).stdout
    project.run("lock", "--env", "prod", "--root", "net")
    assert "marked-secret" not in said + project.read(LOCK)
    assert entries(project)["user_data:other.sh?gzip=true"] == other


def test_respelling_a_key_does_not_hide_its_switch(locked):
    write_manifest(locked, "a: /b")
    assert "a would change with its source" in locked.run("lock", "--env", "prod", expect=2).stderr


def test_the_update_that_a_switched_path_asks_for_works(project, aws):
    aws.put("/f/a", "1")
    aws.put("/g/a", "2")
    write_manifest(project, "Flags: {ssm_path: /f}")
    project.run("lock", "--env", "prod")
    write_manifest(project, "Flags: {ssm_path: /g}")
    assert project.run("lock", "--env", "prod", expect=2).stderr == (
        "error: params.yaml:6: FlagsA would change with its source in prod/us-east-1: "
        "from '1' (ssm:/f/a) to '2' (ssm:/g/a)\n  fix: if that is meant, run `parambridge update FlagsA --env prod`\n"
    )
    project.run("update", "FlagsA", "--env", "prod")
    assert project.external(env="prod")["FlagsA"] == "2"


def test_a_gap_names_the_runs_own_scope_and_set_drops_nothing(project, aws):
    for colour in ("blue", "green"):
        aws.put(f"/{colour}", colour)
    resources = "Resources:\n  T: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Sub '{{resolve:ssm:/${C}}}'}}"
    project.write("t.yaml", "Parameters: {C: {Type: String, Default: blue}}\n" + resources)
    write_manifest(project, "", "stacks:\n  app: {template: t.yaml}")
    project.run("lock", "--env", "prod")
    refusal = project.run("generate-params", "--env", "prod", "--stack", "app", "--set", "C=green", expect=2).stderr
    assert refusal.endswith("fix: run `parambridge lock --env prod --stack app --set C=green` and commit the lock\n")
    for command in ("lock", "status"):
        assert "--set Cc: no template" in project.run(command, "--env", "prod", "--set", "Cc=green", expect=2).stderr
    project.run("lock", "--env", "prod", "--set", "C=green")
    assert set(entries(project)) == {"ssm:/blue", "ssm:/green"}


@pytest.mark.parametrize("report", ["text", "markdown", "json"])
def test_a_credential_that_is_written_in_a_script_is_not_reported(project, aws, report):
    write_manifest(project, "Boot: {user_data: boot.sh}")
    printed = ""
    for password in ("hunter2", "hunter3"):
        project.write("boot.sh", f"#!/bin/sh\nDB_PASSWORD={password}\n")
        done = project.run("lock", "--env", "prod", "--format", report)
        printed += done.stdout + done.stderr
    assert "+DB_PASSWORD=<hidden>" in printed
    assert "hunter" not in printed
