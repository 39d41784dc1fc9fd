"""`--values`, on `diff` and `update`."""

import re

import pytest

from tests.locking.test_history import MARK, PROD, pinning
from tests.support.canary import holds
from tests.support.manifests import write_manifest, write_template
from tests.support.pages import shell
from tests.support.wire import failure

PINNED = "stacks:\n  app: {template: app.yaml, pinned: ['*']}\n"
SINCE = ("diff", *PROD, "--since", "HEAD")
BOTH = ("diff", "--env", "dev", *PROD)
TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\dZ"


def commit(project):
    shell(project, "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm Lock")


def pairs(result, field="value"):
    changes = result.json["targets"][0]["changes"]
    return {each["address"]: tuple(each[side] and each[side][field] for side in ("old", "new")) for each in changes}


def moved(project, aws):
    write_manifest(project, "Host: /host", PINNED)
    pinning(project, "/pin")
    for name in ("/host", "/pin"):
        aws.put(name, f"old {name}")
    project.run("lock", "--all")
    commit(project)
    for name in ("/host", "/pin"):
        aws.put(name, f"new {name}")


def test_update_and_diff_show_the_same_texts_authors_and_times(project, ministack):
    moved(project, ministack)
    updated = project.run("update", *PROD, "--values", "--format", "json")
    shown = project.run(*SINCE, "--values", "--format", "json", expect=1)
    assert shown.json["targets"][0]["changes"] == updated.json["targets"][0]["changes"]
    assert pairs(shown) == {f"ssm:{name}": (f"old {name}", f"new {name}") for name in ("/host", "/pin")}
    assert set(pairs(shown, "author").values()) == {(f"arn:aws:iam::{ministack.account}:root",) * 2}
    markdown = re.sub(TIME, "TIME", project.run(*SINCE, "--values", "--format", "markdown", expect=1).stdout)
    assert (
        "| `ssm:/pin` | moved | `v1 old /pin` | `v2 new /pin` | stack app | `TIME by root` | `TIME by root` |"
        in markdown
    )
    text = re.sub(TIME, "TIME", project.run(*BOTH, "--values", expect=1).stdout)
    assert re.search("ssm:/pin +v1 old /pin +v2 new /pin +differs +TIME by root +TIME by root", text)
    plain = project.run(*SINCE, "-v", expect=1)
    assert "AWS calls: 0" in plain.stderr and "new /pin" not in plain.stdout and "written" not in plain.stdout
    assert "new /pin" not in project.read("locks/prod.us-east-1.json")


def test_a_role_that_may_not_read_a_history_gets_only_the_locks_texts(project, aws, wire):
    moved(project, aws)
    wire.intercept = lambda call: failure("AccessDeniedException") if call.action == "GetParameterHistory" else None
    for command, expect in ((("update", *PROD), 0), (SINCE, 1)):
        result = project.run(*command, "--values", "--format", "json", expect=expect)
        assert pairs(result) == {"ssm:/pin": (None, None), "ssm:/host": ("old /host", "new /host")}
        assert result.stderr.count("texts of pins are left out: access denied: ssm:GetParameterHistory") == 1
    assert "no AWS credentials" in project.run(*SINCE, "--values", env={"AWS_ACCESS_KEY_ID": None}, expect=2).stderr


def test_a_version_from_before_a_parameter_was_created_again_gets_no_other_text(project, aws):
    moved(project, aws)
    aws.client("ssm").delete_parameter(Name="/pin")
    aws.put("/pin", "never locked", "again")
    project.run("update", *PROD)
    result = project.run(*SINCE, "--values", "--format", "json", expect=1)
    assert pairs(result)["ssm:/pin"] == (None, "again")
    assert "version 1 of /pin cannot be read: it was deleted and created again" in result.stderr


def test_pins_of_two_parameters_compare_by_their_texts(project, aws):
    write_manifest(project, "A: {value: a}", "stacks:\n  app: {template: app.yaml, parameters: {E: {value: '${env}'}}}")
    output = "Outputs: {A: {Value: !Sub '{{resolve:ssm:/${E}/a}}'}}"
    project.write("app.yaml", f"Parameters: {{E: {{Type: String}}}}\nResources: {{}}\n{output}")
    for env in ("dev", "prod"):
        aws.put(f"/{env}/a", "one")
    project.run("lock", "--all")
    assert "1 not comparable" in project.run(*BOTH).stdout
    assert "0 different, 1 the same\n" in project.run(*BOTH, "--values", "--strict").stdout
    aws.put("/prod/a", "two")
    project.run("update", *PROD)
    assert re.search("v1 one +v2 two +differs", project.run(*BOTH, "--values", expect=1).stdout)


@pytest.mark.parametrize("how", ["secure now", "secure once", "marked", "password", "removed", "url", "broken"])
def test_the_text_of_a_pin_that_may_be_a_credential_is_never_shown(project, aws, how):
    write_manifest(project, "A: {value: a}", PINNED)
    pinning(project, "/pin", "MasterUserPassword" if how in ("password", "removed", "broken") else "DBName")
    aws.put("/pin", f"https://a:{MARK}@b" if how == "url" else MARK)
    project.run("lock", "--all")
    commit(project)
    if how == "secure once":
        aws.put("/pin", MARK, type="SecureString")
    aws.put("/pin", "none")
    if how == "removed":
        write_template(project, "app.yaml", "A")
    said = [project.run("update", *PROD, *["--values"] * (how not in ("secure now", "marked")))]
    if how == "secure now":
        aws.put("/pin", MARK, type="SecureString")
    elif how == "marked":
        write_manifest(project, "A: {ssm: /pin, sensitive: true}", PINNED)
    elif how == "broken":
        project.write("app.yaml", "[")
    said += (project.run(*command, "--values", "--format", "json", expect=1) for command in (SINCE, BOTH))
    assert all("/pin" in result.stdout and not holds(result.stdout + result.stderr, MARK) for result in said)


def test_a_script_is_hidden_once_aws_says_that_a_value_in_it_is_secret(project, aws):
    write_manifest(project, "Host: /host\nTint: /tint\nBoot: {user_data: boot.sh}")
    project.write("boot.sh", "#!/bin/sh\nhost={{ bridge.Host }}\ntint={{ bridge.Tint }}\n")
    aws.put("/host", "one")
    aws.put("/tint", MARK)
    project.run("lock", "--all")
    commit(project)
    aws.put("/host", "two")
    project.run("update", *PROD)
    assert "+host=two" in project.run(*SINCE, "--values", expect=1).stdout
    aws.put("/tint", MARK, type="SecureString")
    for command in (SINCE, BOTH):
        result = project.run(*command, "--values", "--format", "json", expect=1)
        assert '"two"' in result.stdout and not holds(result.stdout, MARK)


def test_diff_shows_what_waits_and_what_gains_or_loses_its_publisher(project, aws):
    reader = "stacks:\n  app: {template: app.yaml}\n"
    both = reader + "  net: {template: net.yaml, parameters: {E: {value: '${env}'}}}\n"
    made = "{Type: AWS::SSM::Parameter, Properties: {Name: !Sub '/${E}/vpc', Type: String, Value: x}}"
    project.write("net.yaml", f"Parameters: {{E: {{Type: String}}}}\nResources:\n  Vpc: {made}\n")
    write_template(project, "app.yaml", "Vpc")
    write_manifest(project, "Vpc: /${env}/vpc", both)
    aws.put("/dev/vpc", "vpc-1")
    commit(project)
    project.run("lock", "--all")
    assert "(waiting for stack net)" in project.run(*SINCE, "--values", expect=1).stdout
    assert re.search(
        r"v1 vpc-1 \(last seen\) +\(waiting for stack net\)", project.run(*BOTH, "--values", expect=1).stdout
    )
    aws.put("/prod/vpc", "vpc-2")
    project.run("lock", *PROD)
    for stacks in (reader, both):
        commit(project)
        write_manifest(project, "Vpc: /${env}/vpc", stacks)
        project.run("lock", *PROD)
        assert re.search("Vpc .*stack net", project.run(*SINCE, expect=1).stdout)
