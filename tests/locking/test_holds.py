"""`update --to`, `--hold` and `--values`."""

import re

import pytest

from tests.locking.test_promotion import publish_layer
from tests.support.project import execute
from tests.support.status import report, template

PROD = ("--env", "prod")
IDENTITY = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
BACK = ("--to", "previous")


def write(project, keys="{}", *texts):
    environments = "environments: {prod: {regions: [us-east-1], locked: true}}"
    project.write(
        "params.yaml", f"version: 1\n{environments}\nparameters: {keys}\nstacks: {{app: {{template: app.yaml}}}}\n"
    )
    project.write("app.yaml", template(*texts))


def test_a_hold_lasts_until_an_update_names_it_exactly(project, aws, in_lock):
    write(project, "{Host: /app/host, App: {ssm_path: /app}}")
    aws.put("/app/host", "good", "bad")
    project.run("lock", *PROD)
    assert "held:\n  AppHost, Host: at v1" in project.run("update", "Host", *PROD, "--to", "1").stdout
    project.run("update", "Host", *PROD, "--to", "1", "--check")
    for command in (
        ["update"],
        ["update", "Ho*"],
        ["update", "App"],
        ["lock", "--prune"],
        ["update", "--stack", "app"],
    ):
        (target,) = project.run(*command, *PROD, "--check", "--format", "json").json["targets"]
        assert target["held"] == [{"keys": ["AppHost", "Host"], "address": "ssm:/app/host", "version": "1"}]
    assert "- `AppHost, Host`: at v1" in project.run("update", *PROD, "--format", "markdown").stdout
    (row,) = (each for each in report(project, "--pins-only", expect=0)["values"] if each["held"])
    assert (row["state"], row["note"]) == ("behind", "it is held, and AWS has another value")
    project.paste(row["fix"])
    assert (in_lock()["/app/host"], in_lock("held")["/app/host"]) == ("2", None)


def test_previous_is_the_version_that_the_lock_held_and_it_holds_by_itself(project, aws, in_lock):
    write(project, "{K: /k}")
    aws.put("/k", "ran")
    project.run("lock", *PROD)
    aws.put("/k", "never ran", "bad")
    project.run("update", *PROD)
    for command in ("update", "lock"):  # a run that moves nothing keeps the record, and finds nothing to write
        project.run(command, *PROD, "--check")
    assert in_lock("previous")["/k"].keys() == {"version", "modified"}
    project.run("update", "K", *PROD, *BACK)
    project.run("update", *PROD)
    assert (project.external(env="prod")["K"], in_lock(), in_lock("held")) == ("ran", {"/k": "1"}, {"/k": True})

    before = project.files()
    assert project.run("update", "K", *PROD, *BACK, expect=2).stderr == (
        "error: params.yaml:3: K: the lock has no record of an earlier version of /k, "
        "which is already held at version 1\n"
        "  fix: give --to a version; `git log -p locks/prod.us-east-1.json` shows those that it has had\n"
    )
    assert project.files() == before
    project.run("update", "K", *PROD, "--to", "2")
    assert (in_lock(), in_lock("held"), in_lock("previous")["/k"]["version"]) == ({"/k": "2"}, {"/k": None}, "1")


@pytest.mark.parametrize("version", ["previous", "1", "v1"])
def test_previous_brings_back_the_pin_that_the_old_value_named(project, aws, in_lock, version):
    write(project, "{Colour: /colour}")
    project.write("app.yaml", template("!Sub '{{resolve:ssm:/${Colour}}}'", parameters=["Colour: {Type: String}"]))
    for colour in ("blue", "green"):
        aws.put(f"/{colour}", "ran")
        aws.put("/colour", colour)
        project.run("update", *PROD)
    assert in_lock() == {"/colour": "2", "/green": "1"}
    aws.put("/blue", "never ran")
    project.run("update", "Colour", *PROD, "--to", version)
    assert in_lock() == {"/colour": "1", "/blue": "1"}


def test_following_a_label_back_sets_no_hold_and_can_be_undone(project, aws, in_lock):
    write(project, "{K: {ssm: /k, label: stable}}")
    aws.put("/k", "one", "two")
    for version in (2, 1):
        aws.label("/k", version, "stable")
        project.run("update", *PROD)
    assert (in_lock(), in_lock("held")) == ({"/k": "1"}, {"/k": None})
    project.run("update", "K", *PROD, *BACK)
    assert (in_lock(), in_lock("held")) == ({"/k": "2"}, {"/k": True})


def test_previous_is_not_the_same_number_of_a_parameter_that_was_made_again(project, aws):
    write(project, "{K: /k}")
    aws.put("/k", "ran")
    project.run("lock", *PROD)
    aws.client("ssm").delete_parameter(Name="/k")
    aws.put("/k", "never ran", "bad")
    project.run("update", *PROD)
    refused = project.run("update", "K", *PROD, *BACK, expect=2).stderr
    assert "/k was deleted and created again, so version 1 is another value" in refused


@pytest.mark.parametrize("values", [("other",), ("other", "other"), ("other", "other", "other")])
def test_update_fails_where_a_held_parameter_was_deleted_and_created_again(project, aws, in_lock, values):
    write(project, "{K: /k, Other: /other}")
    aws.put("/other", "one")
    aws.put("/k", "one", "good", "bad")
    project.run("update", "K", *PROD, "--to", "2", "--hold")
    aws.client("ssm").delete_parameter(Name="/k")
    aws.put("/k", *values)
    before = project.files()
    refused = project.run("update", *PROD, expect=2).stderr
    assert refused.startswith("error: params.yaml:3: /k is held at version 2, which is gone: ")
    project.run("update", "Other", *PROD)
    assert project.files() == before
    project.paste(re.search(r"to end the hold, run `(.*?)`", refused)[1])
    assert (in_lock()["/k"], in_lock("held")["/k"]) == (str(len(values)), None)


def test_a_held_parameter_does_not_leave_its_path_in_silence(project, aws, in_lock):
    write(project, "{App: {ssm_path: /app}}")
    for name in ("/app/a", "/app/b"):
        aws.put(name, "one")
    project.run("update", "AppA", *PROD, "--to", "1", "--hold")
    aws.client("ssm").delete_parameter(Name="/app/a")
    refused = project.run("update", *PROD, expect=2).stderr
    project.paste(re.search(r"to end the hold, run `(.*?)`", refused)[1])
    assert in_lock("held") == {"/app": None, "/app/b": None}


@pytest.mark.parametrize("ending", [("lock", "--prune"), ("update", "/a")])
def test_a_held_reference_that_leaves_the_template_is_kept_until_it_is_pruned_or_named(project, aws, in_lock, ending):
    reference = "'{{resolve:ssm:/a}}'"
    write(project, "{}", reference)
    aws.put("/a", "good", "bad")
    project.run("lock", *PROD)
    project.run("update", "/a", *PROD, "--to", "1")
    write(project)
    for command in ("lock", "update"):
        assert project.run(command, *PROD).stdout == "prod/us-east-1: up to date\nheld:\n  ssm:/a: at v1\n"
    write(project, "{}", reference)
    project.run("update", *PROD)
    project.run("generate-params", *PROD)
    assert "{{resolve:ssm:/a:1}}" in project.read("build/prod/us-east-1/app/template.yaml")
    write(project)
    project.run(*ending, *PROD)
    assert in_lock() == {}


def test_a_held_key_that_leaves_the_manifest_comes_back_at_its_version(project, aws, in_lock):
    write(project, "{K: /k}")
    aws.put("/k", "good", "bad")
    project.run("update", "K", *PROD, "--to", "1", "--hold")
    write(project)
    project.run("lock", *PROD)
    project.run("lock", *PROD, "--check")
    assert (in_lock("held"), in_lock("value")) == ({"/k": True}, {"/k": None})
    write(project, "{K: /k}")
    project.run("update", *PROD)
    assert project.external(env="prod")["K"] == "good"


def test_a_held_reference_is_not_unpinned_in_silence(project, aws, in_lock):
    write(project, "{}", "'{{resolve:ssm:/a}}'")
    aws.put("/a", "good", "bad")
    project.run("update", "/a", *PROD, "--to", "1", "--hold")
    project.replace("params.yaml", "template: app.yaml", "template: app.yaml, unpinned: [/a]")
    refused = project.run("lock", *PROD, expect=2).stderr
    assert refused.startswith("error: app.yaml:2: /a is held, and would no longer be pinned")
    project.paste(re.search(r"to end the hold, run `(.*?)`", refused)[1])
    assert in_lock() == {}


def test_a_hold_that_moves_nothing_is_a_change_and_outlasts_a_switch_of_source(project, aws, in_lock):
    write(project, "{Host: /a}")
    for name, value in (("/a", "same"), ("/b", "same"), ("/c", "other")):
        aws.put(name, value)
    project.run("lock", *PROD)
    assert "1 held; wrote" in project.run("update", "Host", *PROD, "--to", "1", "--hold").stdout
    project.replace("params.yaml", "/a", "/b")
    project.run("lock", *PROD)
    assert in_lock("held") == {"/b": True}
    project.replace("params.yaml", "/b", "/c")
    assert "Host would change with its source" in project.run("update", *PROD, expect=2).stderr
    project.run("update", "Host", *PROD)
    assert in_lock("held") == {"/c": None}


def test_a_secret_goes_back_by_previous_or_by_a_prefix_and_is_behind_while_held(project, aws, in_lock):
    write(project, "{Db: {secret: db}}")
    secrets, versions = aws.client("secretsmanager"), [f"{start}{'0' * 32}" for start in ("ab1", "ab2", "c")]
    secrets.create_secret(Name="db", SecretString="s", ClientRequestToken=versions[0])
    project.run("lock", *PROD)
    for version in versions[1:]:
        secrets.put_secret_value(SecretId="db", SecretString="s", ClientRequestToken=version)
    project.run("update", *PROD)
    project.run("update", "Db", *PROD, *BACK)
    assert (in_lock()["db"], report(project, "--pins-only", expect=0)["values"][0]["state"]) == (versions[0], "behind")
    assert "several versions that start with ab" in project.run("update", "Db", *PROD, "--to", "ab", expect=2).stderr
    project.run("update", "Db", *PROD, "--to", "ab2", "--hold")
    assert (in_lock(), in_lock("held")) == ({"db": versions[1]}, {"db": True})
    project.replace("locks/prod.us-east-1.json", versions[1], "gone")
    assert "db is held at version gone, which is gone" in project.run("update", *PROD, expect=2).stderr
    assert report(project, "--pins-only", expect=1)["values"][0]["state"] == "broken"


def test_previous_is_the_layer_or_image_that_was_locked(project, aws, in_lock):
    write(project, "{Layer: {lambda_layer: tools}, Image: {ami: 'web-*', owners: [self]}}")
    images = []
    for number in range(3):
        images.append(aws.client("ec2").register_image(Name=f"web-{number}")["ImageId"])
        publish_layer(aws, "tools")
        if number != 1:
            project.run("update", *PROD)
    for key in ("Layer", "Image"):
        project.run("update", key, *PROD, *BACK)
    assert in_lock() == {"tools": "1", "web-*": images[0]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("A", "--hold", "--from", "dev"), "--hold and --from exclude each other"),
        (("A", *BACK, "--from", "dev"), "--to and --from exclude each other"),
        (("A", "--to", "latest"), "fix: give --to a number from 1, or `previous`; for the latest version, leave out"),
        (("A", *BACK), "the lock has no record of an earlier version of /a\n"),
    ],
)
def test_what_cannot_be_meant_is_refused(project, aws, arguments, message):
    write(project, "{A: /a}")
    aws.put("/a", "never ran", "locked")
    project.run("lock", *PROD)
    assert message in project.run("update", *arguments, *PROD, expect=2).stderr


def test_user_data_is_not_rolled_back_by_its_own_key(project, aws):
    write(project, "{Boot: {user_data: boot.sh}}")
    project.write("boot.sh", "#!/bin/sh\necho hello\n")
    project.run("lock", *PROD)
    refused = project.run("update", "Boot", *PROD, *BACK, expect=2).stderr
    assert "the user data boot.sh has no versions to choose from\n  fix: give --to the key of the value" in refused


def test_branches_that_hold_different_entries_merge(project, aws, in_lock):
    def git(*arguments):
        execute(["git", *IDENTITY, *arguments], cwd=project.folder)

    write(project, "{A: /a, B: /b}")
    for value in ("one", "two"):
        for name in ("/a", "/b"):
            aws.put(name, value)
        project.run("update", *PROD)
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "Lock")
    for key in "AB":
        git("checkout", "-b", key, "main")
        project.run("update", key, *PROD, *BACK)
        git("commit", "-am", "Hold")
    git("merge", "--no-edit", "A")
    project.run("update", *PROD, "--check")
    assert (in_lock(), in_lock("held")) == ({"/a": "1", "/b": "1"}, {"/a": True, "/b": True})


def test_values_shows_a_pins_text_and_never_a_secrets(project, aws):
    names = ("/plain", "/turned", "/marked")
    write(project, "{M: {ssm: /marked, sensitive: true}}", *(f"'{{{{resolve:ssm:{name}}}}}'" for name in names))
    for name in names:
        aws.put(name, f"old {name}")
    project.run("lock", *PROD)
    for name in names:
        aws.put(name, f"new {name}", type="SecureString" if name == "/turned" else "String")
    assert " /plain" not in project.run("update", *PROD, "--dry-run").stdout
    shown = project.run("update", *PROD, "--values", "--format", "json")
    texts = {
        each["address"]: (each["old"]["value"], each["new"]["value"]) for each in shown.json["targets"][0]["changes"]
    }
    assert texts == {
        "ssm:/plain": ("old /plain", "new /plain"),
        "ssm:/turned": (None, None),
        "ssm:/marked": (None, None),
    }
    assert " /plain" not in project.read("locks/prod.us-east-1.json")


def test_a_hold_never_ends_in_silence(project, aws, in_lock):
    write(project, "{}", "'{{resolve:secretsmanager:db}}'")
    good, _ = (aws.put_secret("db", value) for value in ("good", "bad"))
    arn = aws.client("secretsmanager").describe_secret(SecretId="db")["ARN"]
    project.run("lock", *PROD)
    project.run("update", "db", *PROD, "--to", good, "--hold")
    project.replace("app.yaml", ":db}", f":{arn}}}")
    project.run("lock", *PROD, "--check")
    project.replace("params.yaml", "parameters: {}", f"parameters: {{Db: {{secret: '{arn}'}}}}")
    refused = project.run("lock", *PROD, expect=2).stderr
    project.paste(re.search(r"to keep the hold, run `(.*?)`", refused)[1])
    assert (in_lock(), in_lock("held")) == ({arn: good}, {arn: True})
    project.replace("params.yaml", f"'{arn}'", f"'{arn}', pin: false")
    refused = project.run("lock", *PROD, expect=2).stderr
    assert refused.startswith(f"error: params.yaml:3: {arn} is held, and would no longer be pinned")
    project.paste(re.search(r"to end the hold, run `(.*?)`", refused)[1])
    assert in_lock("held") == {arn: None}


def test_a_second_spelling_of_a_held_source_shares_the_hold(project, aws, in_lock):
    write(project, "{}", "'{{resolve:secretsmanager:db}}'")
    good = aws.put_secret("db", "good")
    arn = aws.client("secretsmanager").describe_secret(SecretId="db")["ARN"]
    project.run("update", "db", *PROD, "--to", good, "--hold")
    write(project, f"{{Name: {{secret: db}}, Arn: {{secret: '{arn}'}}}}")
    project.run("lock", *PROD)
    aws.put_secret("db", "bad")
    project.run("update", *PROD)
    assert in_lock() == {"db": good, arn: good}


@pytest.mark.parametrize("flags", [("--to", "1", "--hold"), BACK])
def test_to_is_refused_in_a_live_environment(project, aws, flags):
    write(project, "{K: /k}")
    project.replace("params.yaml", "locked: true", "locked: false")
    aws.put("/k", "one", "two")
    before = project.files()
    assert project.run("update", "K", *PROD, *flags, expect=2).stderr == (
        "error: params.yaml:2: --to would have no effect: prod is not locked, so its runs read the latest from AWS\n"
        "  fix: give prod `locked: true`, or write the value that you want to AWS\n"
    )
    assert project.files() == before


def test_a_rollback_that_only_a_task_would_read_is_refused(project, aws, in_lock):
    write(project)
    containers = "{ContainerDefinitions: [{Secrets: [{Name: A, ValueFrom: /a}]}]}"
    task = f"  Web: {{Type: 'AWS::ECS::TaskDefinition', Properties: {containers}}}\n"
    project.write("app.yaml", f"Resources:\n{task}")
    aws.put("/a", "one", "two")
    project.run("lock", *PROD)
    fault = "the hold on /a does not reach Web: a new task reads the latest version"
    assert project.run("update", "/a", *PROD, "--to", "1", expect=2).stderr.startswith(f"error: app.yaml:2: {fault}")
    project.write("app.yaml", template("'{{resolve:ssm:/a}}'", more=task))
    assert fault in project.run("update", "/a", *PROD, "--to", "1").stderr
    assert in_lock() == {"/a": "1"}


@pytest.mark.parametrize("keys", ["{A: /app/a}", "{App: {ssm_path: /app}}"])
def test_a_key_that_a_task_reads_is_rolled_back_only_for_another_reader(project, aws, in_lock, keys):
    write(project, keys)
    containers = "{ContainerDefinitions: [{Secrets: [{Name: A, ValueFrom: /app/a}]}]}"
    project.write("app.yaml", f"Resources:\n  Web: {{Type: 'AWS::ECS::TaskDefinition', Properties: {containers}}}\n")
    aws.put("/app/a", "one", "two")
    project.run("lock", *PROD)
    assert "list that root under `terraform`" in project.run("update", "/app/a", *PROD, "--to", "1", expect=2).stderr
    project.write("infra/main.tf", "")
    project.write("params.yaml", project.read("params.yaml") + "terraform: {infra: {dir: infra}}\n")
    assert "does not reach Web" in project.run("update", "/app/a", *PROD, "--to", "1").stderr
    assert in_lock()["/app/a"] == "1"
