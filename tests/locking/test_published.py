"""What `lock` and `update` record of the values that the manifest's own stacks and roots publish."""

import json
import re
from pathlib import Path

import pytest

from tests.support.environment import NOWHERE
from tests.support.status import template
from tests.support.wire import failure

PROD = ("--env", "prod")
RESOURCE = 'resource "aws_ssm_parameter" "vpc" {\n  name = "/net/vpc"\n  value = "x"\n}\n'


def pin(name):
    return f"!Sub '{{{{resolve:ssm:{name}}}}}'"


def maker(*names, parameters=""):
    """A template that publishes these parameters."""
    resources = "".join(
        f"  P{n}: {{Type: AWS::SSM::Parameter, Properties: {{Name: !Sub '{name}', Type: String, Value: x}}}}\n"
        for n, name in enumerate(names)
    )
    return f"{parameters}\nResources:\n  Topic: {{Type: AWS::SNS::Topic}}\n{resources}"


def write(project, keys="{Vpc: /net/vpc}", *texts, makes=("/net/vpc",), rest=""):
    project.write(
        "params.yaml",
        "version: 1\nenvironments: {prod: {regions: [us-east-1], locked: true}}\n"
        f"parameters: {keys}\nstacks: {{net: {{template: net.yaml}}, app: {{template: app.yaml}}}}\n{rest}",
    )
    project.write("net.yaml", maker(*makes))
    project.write("app.yaml", template(*texts))


def test_the_lock_of_an_empty_account_serves_every_later_deploy(project, aws, wire, in_lock):
    pins = pin("/net/subnet"), pin("/other")
    write(project, "{Vpc: /net/vpc}", *pins, makes=("/net/vpc", "/net/subnet"))
    aws.put("/other", "x")
    project.run("lock", *PROD)
    assert in_lock("type") == {"/net/vpc": "Absent", "/net/subnet": "Absent", "/other": "String"}
    assert in_lock("publisher") == {"/net/vpc": "stack net", "/net/subnet": "stack net", "/other": None}
    assert not project.run("lock", *PROD, "--format", "json").json["changed"]

    for name in ("/net/vpc", "/net/subnet"):
        aws.put(name, "old", "new")
        wire.calls.clear()
        project.run("lock", *PROD, "--check")
        assert wire.calls == []
    project.run("generate-params", *PROD, "--stack", "app")
    assert "{{resolve:ssm:/net/subnet:2}}" in project.read("build/prod/us-east-1/app/template.yaml")
    assert project.external(env="prod")["Vpc"] == "new"

    project.run("lock", *PROD)
    assert project.external(env="prod", frozen="true")["Vpc"] == "new"


def test_hold_keeps_what_the_lock_has_until_an_update_names_it(project, aws, in_lock):
    write(project, "{Vpc: /net/vpc, Password: {secret: db}}")
    aws.put("/net/vpc", "old")
    first = aws.put_secret("db", "first")
    project.run("lock", *PROD)
    aws.put("/net/vpc", "new")
    aws.put_secret("db", "second")
    project.run("update", "Vpc", "Password", "--all", "--hold")
    project.run("update", *PROD, "--check")
    result = project.external(env="prod")
    assert (result["Vpc"], result["Password.version"]) == ("old", first)
    project.run("update", "Vpc", *PROD)
    aws.put("/net/vpc", "newer")
    assert (project.external(env="prod")["Vpc"], in_lock("held")) == ("newer", {"/net/vpc": None, "db": True})


def rows(result):
    return [re.split(r"  +", line.strip()) for line in result.stdout.splitlines()[2:]]


def test_the_report_says_who_follows_whom_and_what_waits(project, aws):
    write(project, makes=())
    aws.put("/net/vpc", "old")
    project.run("lock", *PROD)
    aws.put("/net/vpc", "new")
    write(project, "{Vpc: /net/vpc, Subnet: /net/subnet}", makes=("/net/vpc", "/net/subnet"))
    assert project.external(env="prod", keys="Vpc")["Vpc"] == "old"
    (target,) = project.run("lock", *PROD, "--dry-run", "--format", "json").json["targets"]
    assert target["waiting"] == [{"keys": ["Subnet"], "address": "ssm:/net/subnet", "publisher": "stack net"}]
    assert [(change["old_publisher"], change["publisher"]) for change in target["changes"]] == [(None, "stack net")] * 2
    markdown = project.run("lock", *PROD, "--dry-run", "--format", "markdown").stdout
    assert "moved, follows stack net" in markdown and "Waiting for:\n\n- `stack net`: Subnet\n" in markdown
    assert rows(project.run("lock", *PROD)) == [
        ["Subnet", "added", "(waiting for stack net)"],
        ["Vpc", "moved, follows stack net", "v1 old", "v2 new"],
        ["waiting for:"],
        ["stack net: Subnet"],
    ]
    assert project.run("lock", *PROD, "--check").stdout == "prod/us-east-1: up to date\n"


def test_the_manuals_report_is_the_real_one(project, aws):
    write(project, "{Vpc: /net/vpc, Subnet: /net/subnet}", makes=("/net/vpc", "/net/subnet"))
    project.write("app.yaml", template(parameters=["Vpc: {Type: String}", "Subnet: {Type: String}"]))
    aws.put("/net/vpc", "vpc-1")
    manual = Path(__file__).parents[2] / "docs/reference/locks.md"
    assert f"```text\n{project.run('lock', *PROD).stdout}```" in manual.read_text()


@pytest.mark.parametrize("seen", [[], ["old"]])
def test_a_value_whose_publisher_leaves_keeps_what_deploys_get(project, aws, in_lock, seen):
    write(project)
    for value in seen:
        aws.put("/net/vpc", value)
    project.run("lock", *PROD)
    aws.put("/net/vpc", "deployed")
    write(project, makes=())
    offline = {"AWS_ENDPOINT_URL": NOWHERE}
    assert rows(project.run("lock", *PROD, "--check", expect=1, env=offline))[0][:2] == [
        "Vpc",
        "no longer follows stack net",
    ]
    assert rows(project.run("lock", *PROD))[0][:2] == ["Vpc", "moved, no longer follows stack net"]
    aws.put("/net/vpc", "later")
    assert project.external(env="prod")["Vpc"] == "deployed"
    assert in_lock("previous") == in_lock("publisher") == {"/net/vpc": None}


def test_a_value_that_leaves_with_its_publisher_is_not_locked_at_the_last_one_seen(project, aws, in_lock):
    write(project, "{Vpc: /net/vpc, Other: /other}")
    aws.put("/net/vpc", "old")
    aws.put("/other", "x")
    project.run("lock", *PROD)
    aws.client("ssm").delete_parameter(Name="/net/vpc")
    project.write("net.yaml", maker())
    assert "/net/vpc does not exist" in project.run("lock", *PROD, expect=2).stderr
    project.run("update", "Other", *PROD)
    assert "/net/vpc does not exist" in project.external(env="prod", keys="Vpc", expect=2).stderr


def test_an_output_that_the_code_lacks_does_not_wait(project, aws):
    write(project, "{Vpc: {stack_output: net-prod.VpcI}}")
    project.write("net.yaml", maker() + "Outputs: {VpcId: {Value: x}}")
    stderr = project.run("lock", *PROD, expect=2).stderr
    assert "VpcId" in stderr.partition("fix:")[2] and "deploy the stack" not in stderr


def test_a_makers_name_can_depend_on_a_value_that_this_run_locks(project, aws, in_lock):
    write(project, "{Zone: /zone}", pin("/net/a/vpc"))
    project.write("net.yaml", maker("/net/${Zone}/vpc", parameters="Parameters: {Zone: {Type: String}}"))
    aws.put("/zone", "a")
    project.run("lock", *PROD)
    assert in_lock("publisher") == {"/zone": None, "/net/a/vpc": "stack net"}
    project.run("lock", *PROD, "--check")
    aws.put("/zone", "b")
    assert "the parameter /net/a/vpc does not exist" in project.run("update", *PROD, expect=2).stderr


def test_a_path_lists_what_the_code_publishes_under_it(project, aws, in_lock):
    keys, root = "{Net: {ssm_path: /net}}", "terraform: {jobs: {dir: jobs, keys: [NetVpc]}}"
    project.write("jobs/main.tf", "")
    write(project, keys, makes=("/net/vpc", "/net/subnet"), rest=root)
    project.run("lock", *PROD, "--root", "jobs")
    assert json.loads(project.read("locks/prod.us-east-1.json"))["keys"].keys() == {"Net", "NetVpc", "NetSubnet"}
    project.run("lock", *PROD, "--check")
    aws.put("/net/vpc", "vpc-1")
    aws.put("/net/subnet", "subnet-1")
    assert project.external(env="prod")["NetSubnet"] == "subnet-1"

    write(project, keys, makes=("/net/vpc", "/net/zone"), rest=root)
    project.run("lock", *PROD)
    assert in_lock("value") == {"/net": ["/net/vpc", "/net/zone"], "/net/vpc": "vpc-1", "/net/zone": None}
    project.run("lock", *PROD, "--check")


def test_an_update_of_a_path_locks_a_parameter_that_outlives_its_publisher(project, aws, in_lock):
    write(project, "{Net: {ssm_path: /net}}")
    aws.put("/net/vpc", "retained")
    project.run("lock", *PROD)
    project.write("net.yaml", maker())
    project.paste(project.run("lock", *PROD, expect=2).stderr.split("`")[-2])
    assert in_lock("value") == {"/net": ["/net/vpc"], "/net/vpc": "retained"}
    assert in_lock("publisher")["/net/vpc"] is None
    project.run("lock", *PROD, "--check")


def test_a_pin_that_takes_set_starts_and_stops_following(project, aws):
    green = (*PROD, "--set", "Colour=green")

    def pinned():
        project.run("generate-params", *green, "--stack", "app")
        return re.findall(r"/host:(\d)", project.read("build/prod/us-east-1/app/template.yaml"))

    write(project, "{}", makes=())
    project.write("app.yaml", template(pin("/${Colour}/host"), parameters=["Colour: {Type: String, Default: blue}"]))
    aws.put("/blue/host", "x")
    aws.put("/green/host", "locked")
    project.run("lock", *green)
    project.write("net.yaml", maker("/green/host"))
    project.run("lock", *PROD)
    aws.put("/green/host", "deployed")
    assert pinned() == ["2"]
    assert project.run("update", *PROD).stderr == ""

    project.write("net.yaml", maker())
    project.run("lock", *green)
    project.run("lock", *PROD, "--check")
    aws.put("/green/host", "untested")
    assert pinned() == ["2"]


def test_only_a_value_that_the_run_read_is_said_to_wait(project, aws):
    write(project, "{}", pin("/net/vpc"))
    assert "waiting for" in project.run("lock", *PROD).stdout
    aws.put("/net/vpc", "vpc-1")
    assert project.run("lock", *PROD, "--stack", "net").stdout == "prod/us-east-1: up to date\n"


def test_a_stack_that_waits_keeps_its_pins_and_a_partial_lock_keeps_publishers(project, aws, in_lock):
    write(project)
    project.write("app.yaml", template(pin("/hosts/${Vpc}"), parameters=["Vpc: {Type: String}"]))
    aws.put("/net/vpc", "a")
    aws.put("/hosts/a", "tested")
    project.run("lock", *PROD)
    aws.put("/hosts/a", "untested")
    aws.client("ssm").delete_parameter(Name="/net/vpc")
    assert project.run("lock", *PROD).stderr == ""
    project.run("lock", *PROD, "--stack", "net")
    project.run("lock", *PROD, "--check")
    assert (in_lock(), in_lock("publisher")["/net/vpc"]) == ({"/net/vpc": None, "/hosts/a": "1"}, "stack net")


def test_a_publisher_whose_code_cannot_be_read_has_not_left(project, aws, in_lock):
    write(project, makes=(), rest="terraform: {base: {dir: base, keys: []}}")
    project.write("base/main.tf", RESOURCE)
    project.run("lock", *PROD)
    project.write("base/main.tf", 'resource "aws_ssm_parameter" {{')
    project.run("lock", *PROD)
    assert in_lock("publisher") == {"/net/vpc": "root base"}


def test_a_parameter_that_becomes_a_placeholder_stays_in_its_path(project, aws, in_lock):
    write(project, "{Net: {ssm_path: /net}}", makes=(), rest="terraform: {base: {dir: base, keys: []}}")
    project.write("base/main.tf", RESOURCE)
    project.run("lock", *PROD)
    aws.put("/net/vpc", "filled in")
    project.replace("base/main.tf", "}", "  lifecycle { ignore_changes = [value] }\n}")
    project.run("lock", *PROD)
    assert in_lock("value") == {"/net": ["/net/vpc"], "/net/vpc": "filled in"}
    assert in_lock("publisher")["/net/vpc"] is None


def test_a_waiting_value_that_is_named_as_a_credential_asks_at_once(project, aws, in_lock):
    write(project, "{Password: /net/db}", makes=("/net/db",))
    assert project.run("lock", *PROD, expect=2).stderr == (
        "error: params.yaml:3: Password may be a credential, so no lock takes its text: the name Password says so\n"
        "  fix: give Password `sensitive: true` to pass it as a reference, "
        "or `sensitive: false` if its text may be committed\n"
    )
    write(project, "{Password: {ssm: /net/db, sensitive: true}}", makes=("/net/db",))
    project.run("lock", *PROD)
    aws.put("/net/db", "hunter2")
    assert "hunter2" not in project.run("lock", *PROD).stdout + project.read("locks/prod.us-east-1.json")
    assert in_lock() == {"/net/db": "1"}


def test_a_switched_key_is_compared_with_what_its_readers_get(project, aws):
    makes = ("/net/vpc", "/net/next")
    write(project, makes=makes)
    aws.put("/net/vpc", "seen")
    project.run("lock", *PROD)
    aws.put("/net/vpc", "deployed")
    write(project, "{Vpc: /net/next}", makes=makes)
    assert project.run("lock", *PROD, expect=2).stderr == (
        "error: params.yaml:3: Vpc would change with its source in prod/us-east-1: from 'deployed' (ssm:/net/vpc) "
        "to a value that stack net has not been seen to set (ssm:/net/next)\n"
        "  fix: deploy stack net before you switch the key, so that the two can be compared; "
        "or if that is meant, run `parambridge update Vpc --env prod`\n"
    )
    aws.put("/net/next", "seen")
    assert "from 'deployed' (ssm:/net/vpc) to 'seen'" in project.run("lock", *PROD, expect=2).stderr
    aws.put("/net/next", "deployed")
    project.run("lock", *PROD, "--dry-run")
    aws.client("ssm").delete_parameter(Name="/net/vpc")
    assert "from 'seen' (ssm:/net/vpc) to 'deployed'" in project.run("lock", *PROD, expect=2).stderr


def test_an_old_source_that_is_denied_is_not_taken_for_gone(project, aws, wire, in_lock):
    makes = ("/net/vpc", "/net/next")
    write(project, makes=makes)
    for name in makes:
        aws.put(name, "seen")
    project.run("lock", *PROD)
    aws.put("/net/vpc", "deployed")
    write(project, "{Vpc: /net/next}", makes=makes)
    wire.intercept = lambda call: failure("AccessDeniedException") if "/net/vpc" in str(call.body) else None
    stderr = project.run("lock", *PROD, expect=2).stderr
    assert "the old one cannot be read: access denied: ssm:GetParameters on /net/vpc" in stderr
    project.paste(stderr.split("`")[-2])
    assert in_lock("value") == {"/net/next": "seen"}


def test_values_that_wait_for_each_other_are_an_error_until_one_exists(project, aws):
    write(project, "{Vpc: /net/vpc, Url: /app/url}")
    project.write("net.yaml", maker("/net/vpc", parameters="Parameters: {Url: {Type: String}}"))
    project.write("app.yaml", maker("/app/url"))
    project.run("lock", *PROD)
    project.write("app.yaml", maker("/app/url", parameters="Parameters: {Vpc: {Type: String}}"))
    for flags in ([], ["--check"]):
        stderr = project.run("lock", *PROD, *flags, expect=2).stderr
        assert all(word in stderr for word in ("cycle", "stack net", "stack app", "/net/vpc", "/app/url"))
    aws.put("/net/vpc", "vpc-1")
    project.run("lock", *PROD)
    project.run("lock", *PROD, "--check")


def test_a_script_with_a_waiting_value_needs_no_second_lock(project, aws):
    write(project, "{Vpc: /net/vpc, Boot: {user_data: boot.sh}}")
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Vpc }}\n")
    assert rows(project.run("lock", *PROD))[0] == ["Boot", "added", "(waiting)"]
    for value in ("first", "second"):
        aws.put("/net/vpc", value)
        project.run("lock", *PROD, "--check")
        assert project.external(env="prod", keys="Boot")["Boot"] == f"#!/bin/sh\necho {value}\n"
        project.run("lock", *PROD)


def test_a_snapshot_that_needs_a_waiting_value_says_what_to_deploy(project, aws):
    write(project, rest="terraform: {jobs: {dir: jobs, keys: [Vpc], snapshot: jobs/values.json}}")
    project.write("jobs/main.tf", "")
    project.run("lock", *PROD)
    words = json.loads(project.read("jobs/values.json"))["_error"]
    assert words == "root jobs waits for Vpc; deploy stack net, then run `parambridge lock --env prod --root jobs`"
    aws.put("/net/vpc", "vpc-1")
    project.run("lock", *PROD, "--check")
    project.paste(words.split("`")[1])
    assert json.loads(project.read("jobs/values.json"))["Vpc"] == "vpc-1"


def test_a_first_lock_of_an_empty_account_asks_whose_it_is(project, aws):
    write(project)
    project.replace("params.yaml", "environments: {", "environments: {dev: {regions: [us-east-1]}, ")
    assert 'add `account: "123456789012"` to prod' in project.run("lock", *PROD, expect=2).stderr
    project.replace("params.yaml", "locked: true", 'locked: true, account: "123456789012"')
    project.run("lock", *PROD)


def test_a_relied_default_is_checked_while_its_stack_waits(project, aws):
    write(project)
    parameters = ["Vpc: {Type: String}", "Colour: {Type: String, Default: blue}"]
    project.write("app.yaml", template("!Ref Vpc", pin("/${Colour}"), parameters=parameters))
    aws.put("/blue", "x")
    project.run("lock", *PROD)
    aws.client("cloudformation").create_stack(
        StackName="app-prod",
        TemplateBody=template(parameters=parameters[1:]),
        Parameters=[{"ParameterKey": "Colour", "ParameterValue": "green"}],
    )
    assert "a pin depends on the Default of Colour" in project.run("lock", *PROD, expect=2).stderr


def test_previous_of_what_follows_is_the_version_before_the_present_one(project, aws, in_lock):
    write(project, "{Vpc: /net/vpc, Password: {secret: db}}")
    secret = "  S: {Type: AWS::SecretsManager::Secret, Properties: {Name: db, GenerateSecretString: {}}}\n"
    project.write("net.yaml", maker("/net/vpc") + secret)
    aws.put("/net/vpc", "seen")
    aws.put_secret("db", "seen")
    project.run("lock", *PROD)
    assert "has no version before" in project.run("update", "Vpc", *PROD, "--to", "previous", expect=2).stderr
    aws.put("/net/vpc", "good", "bad")
    good, _ = aws.put_secret("db", "good"), aws.put_secret("db", "bad")
    for key in ("Vpc", "Password"):
        project.run("update", key, *PROD, "--to", "previous")
    assert (in_lock(), in_lock("held")) == ({"/net/vpc": "2", "db": good}, {"/net/vpc": True, "db": True})
    project.run("update", "Vpc", *PROD)
    project.run("update", "Vpc", *PROD, "--to", "3")
    aws.put("/net/vpc", "later")
    assert project.external(env="prod")["Vpc"] == "bad"


def test_hold_accepts_an_old_output_in_every_locked_target(project, aws):
    write(project, "{Vpc: {stack_output: theirs.Vpc}}")
    targets = f'dev: {{regions: [us-east-1]}}, prod: {{account: "{aws.account}", regions: [us-east-1, eu-west-1]'
    project.replace("params.yaml", "prod: {regions: [us-east-1]", targets)

    def deploy(action, value):
        for region in ("us-east-1", "eu-west-1"):
            body = template(value, more=f"Outputs: {{Vpc: {{Value: {value}}}}}")
            getattr(aws.client("cloudformation", region), action)(StackName="theirs", TemplateBody=body)

    deploy("create_stack", "old")
    project.run("lock", *PROD)
    deploy("update_stack", "new")
    project.external(env="prod", region="eu-west-1", keys="Vpc", expect=2)
    assert "--hold would have no effect" in project.run("update", "Vpc", "--env", "dev", "--hold", expect=2).stderr
    assert project.run("update", "Vpc", "--all", "--hold").stdout.count("1 held") == 2
    assert project.external(env="prod", region="eu-west-1", keys="Vpc")["Vpc"] == "old"


def test_hold_says_when_the_last_value_seen_is_old(project, aws):
    write(project)
    aws.put("/net/vpc", "seen")
    project.run("lock", *PROD)
    aws.put("/net/vpc", "deployed")
    stderr = project.run("update", "Vpc", *PROD, "--hold").stderr
    assert "/net/vpc is held at the last value seen, and stack net has since set another" in stderr
    assert project.paste(stderr.split("`")[1]).stderr == ""
    aws.put("/net/vpc", "later")
    assert project.external(env="prod")["Vpc"] == "deployed"


def test_hold_refuses_what_no_deploy_could_be_given(project, aws):
    write(project, "{Vpc: /net/vpc, Gone: /gone, Floats: {secret: db, pin: false}, Path: {ssm_path: /p}}")
    aws.put("/gone", "x")
    aws.put("/p/x", "x")
    aws.put_secret("db", "x")
    project.run("lock", *PROD)
    aws.client("ssm").delete_parameter(Name="/gone")
    before = project.files()
    stderr = project.run("update", "Vpc", "Gone", "Floats", "Path", *PROD, "--hold", expect=2).stderr
    assert sorted(re.findall(r"error: \S+ (.*)", stderr)) == [
        "/gone cannot be held at version 1, which is gone: the parameter /gone does not exist in us-east-1",
        "/net/vpc cannot be held: the lock has not seen a value of it yet",
        "/p cannot be held as a whole",
        "db cannot be held: it is not pinned",
    ]
    for keys in ([], ["V*"]):
        assert "named exactly" in project.run("update", *keys, *PROD, "--hold", expect=2).stderr
    assert project.files() == before


def write_two(project, staging, prod):
    """Each environment's own `net` publishes these names."""
    project.write(
        "params.yaml",
        """
        version: 1
        environments: {staging: {regions: [us-east-1], locked: true}, prod: {regions: [us-east-1], locked: true}}
        parameters: {Vpc: "/${env}/vpc", Release: /release}
        stacks: {net: {template: "${env}.yaml"}, app: {template: app.yaml}}
        """,
    )
    project.write("staging.yaml", maker(*staging))
    project.write("prod.yaml", maker(*prod))
    project.write("app.yaml", template("!Ref Vpc", parameters=["Vpc: {Type: String}"]))


def promote(project, *keys):
    (target,) = project.run("update", *keys, *PROD, "--from", "staging", "--format", "json").json["targets"]
    return [each["reason"] for each in target["not_promoted"]]


def test_a_published_value_is_each_environments_own(project, aws, in_lock):
    write_two(project, ["/staging/vpc"], ["/prod/vpc"])
    for account in ("staging", "prod"):
        project.replace("params.yaml", f"{account}: {{", f'{account}: {{account: "{aws.account}", ')
    aws.put("/release", "tested")
    project.run("lock", "--env", "staging")
    aws.put("/release", "untested")
    assert promote(project) == []
    assert in_lock("value") == {"/release": "tested", "/prod/vpc": None}
    aws.put("/prod/vpc", "own")
    assert (promote(project), in_lock("value")["/prod/vpc"]) == ([], "own")
    stderr = project.run("update", "Vpc", *PROD, "--from", "staging", expect=2).stderr
    assert "/prod/vpc cannot be promoted to prod/us-east-1, where stack net sets it" in stderr


def test_a_pair_with_one_published_side(project, aws, in_lock):
    write_two(project, ["/staging/vpc"], [])
    for name in ("/release", "/staging/vpc", "/prod/vpc"):
        aws.put(name, "old")
    project.run("lock", "--all")
    for name in ("/staging/vpc", "/prod/vpc"):
        aws.put(name, "tested")
    assert promote(project) == [
        "staging follows stack net, and its lock has not seen the present value; run `lock` there"
    ]
    project.run("lock", "--env", "staging")
    assert (promote(project), in_lock("value")["/prod/vpc"]) == ([], "tested")

    write_two(project, [], ["/prod/vpc"])
    project.run("lock", "--all")
    assert promote(project) == ["stack net sets it here"]


def test_a_missing_placeholder_is_to_be_deployed_and_not_created(project, aws):
    write(project, makes=(), rest="terraform: {base: {dir: base, keys: []}}")
    project.write("base/main.tf", RESOURCE.replace("}", "  lifecycle { ignore_changes = [value] }\n}"))
    assert "fix: deploy root base, which makes it as a placeholder" in project.run("lock", *PROD, expect=2).stderr


def test_lock_warns_of_a_maker_whose_name_is_not_known(project, aws):
    write(project, makes=(), rest="terraform: {base: {dir: base, keys: []}}")
    project.write("base/main.tf", RESOURCE.replace("/net/vpc", "/net/${aws_vpc.main.id}"))
    aws.put("/net/vpc", "x")
    assert "root base may set /net/vpc" in project.run("lock", *PROD).stderr
