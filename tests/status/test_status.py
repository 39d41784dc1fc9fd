import json

import pytest

from bridge.parameter_files.formats import FORMATS
from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest, write_template
from tests.support.replies import described_stack
from tests.support.terraform import MODULES, Terraform
from tests.support.wire import failure

STACK = "stacks:\n  app: {template: app.yaml}\n"
ROOT = "terraform:\n  net: {dir: net, state: net/terraform.tfstate}\n"
REDEPLOY = "parambridge generate-params --env prod --stack app  # then deploy it"


def topic(display_name, parameters=""):
    return (
        f"{parameters}Resources:\n  T:\n    Type: AWS::SNS::Topic\n    Properties:\n      DisplayName: {display_name}\n"
    )


def release(aws, project, env="prod"):
    project.run("update", "--env", env)
    project.run("generate-params", "--env", env)
    deploy_stack(aws, project, "app", env)


def root_in(project, env="prod"):
    module = f'module "params" {{\n source = "{MODULES / "parameters"}"\n env = "{env}"\n}}\n'
    project.write("net/inner/main.tf", module)
    project.write("net/main.tf", 'module "inner" {\n source = "./inner"\n}\n')
    return Terraform(project.folder / "net").init()


def findings(project, *flags, env="prod", expect):
    """Each value's state, and each user's state and version."""
    (target,) = project.run("status", "--env", env, "--format", "json", *flags, expect=expect).json["targets"]
    return {
        ",".join(row["keys"]) or row["address"]: (
            row["state"],
            *((user["key"], user["state"], user["version"]) for user in row["users"]),
        )
        for row in target["values"]
    }


@pytest.mark.parametrize("emulator", ["aws", "ministack"])
def test_the_story_of_one_value(project, request, emulator):
    aws = request.getfixturevalue(emulator)
    aws.put("/host", "one")
    write_manifest(project, "DbHost: /host", STACK + ROOT)
    write_template(project, "app.yaml", "DbHost")
    release(aws, project)
    terraform = root_in(project)
    terraform.apply()
    assert project.run("status", "--env", "prod", "--strict").stdout == (
        "prod/us-east-1: 1 value (1 ok); 2 of 2 stacks and roots checked\n"
    )

    aws.put("/host", "two")
    assert project.run("status", "--env", "prod", "--strict").stdout.splitlines()[2] == (
        "  DbHost  v2 two  v1 one                  behind: AWS has another value  parambridge update DbHost --env prod"
    )
    project.run("update", "--env", "prod")
    terraform.apply()
    assert project.run("status", "--env", "prod", expect=1).stdout == (
        "prod/us-east-1: 1 value (1 differs); 2 of 2 stacks and roots checked\n"
        "  value   AWS     lock    used by    holds   state    fix\n"
        f"  DbHost  v2 two  v2 two  stack app  v1 one  differs  {REDEPLOY}\n"
    )
    assert project.run("status", "db_host", "--env", "prod", "--format", "markdown", expect=1).stdout.splitlines()[
        6:8
    ] == [
        f"| `DbHost` | `v2 two` | `v2 two` | stack app | `v1 one` | differs | `{REDEPLOY}` |",
        "| `DbHost` | `v2 two` | `v2 two` | root net | `v2 two` | ok |  |",
    ]
    project.run("status", "--env", "prod", "--pins-only")

    release(aws, project)
    project.run("status", "--env", "prod")

    aws.client("ssm").delete_parameter(Name="/host")
    aws.put("/host", "one", "other")
    for flags in ([], ["--pins-only"]):
        report = project.run("status", "--env", "prod", *flags, expect=1).stdout
        assert "broken: /host was deleted and created again, so version 2 is another value" in report


def test_locked_versions_that_cannot_be_deployed(project, aws, wire):
    for name in ("/gone", "/aged", "/moved"):
        aws.put(name, "1")
    aws.put_secret("db", "1")
    write_manifest(project, "Gone: /gone\nAged: /aged\nMoved: /moved\nDb: {secret: db}", STACK)
    write_template(project, "app.yaml", "Moved")
    project.run("lock", "--env", "prod")
    aws.client("ssm").delete_parameter(Name="/gone")
    aws.put("/aged", *map(str, range(100)))
    aws.put("/moved", "2")
    aws.put_secret("db", "2")
    report = project.run("status", "--env", "prod", "--pins-only", "--format", "json", expect=1).json
    assert {row["keys"][0]: (row["state"], row["note"]) for row in report["targets"][0]["values"]} == {
        "Aged": ("broken", "/aged in us-east-1 has no version 1; the latest is 101"),
        "Db": ("broken", "the locked version of the secret is no longer current"),
        "Gone": ("broken", "/gone was deleted"),
        "Moved": ("behind", "AWS has another value"),
    }
    assert findings(project, "--pins-only", "--stack", "app", expect=0) == {"Moved": ("behind",)}
    assert not any(call.service == "cloudformation" for call in wire.calls)


def test_pins_lists_and_typed_parameters_in_the_deployed_template(project, ministack):
    aws = ministack
    for name in ("/app/literal", "/app/sub", "/app/typed"):
        aws.put(name, "1")
    aws.put("/app/list", "a,b,c", type="StringList")
    first = aws.put_secret("db", "1")
    parameters = (
        "Parameters:\n  App: {Type: String, Default: app}\n"
        "  Typed: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /app/typed}\n"
    )
    parts = (
        "'{{resolve:ssm:/app/literal}}', !Sub '{{resolve:ssm:/${App}/sub}}', '{{resolve:secretsmanager:db}}', "
        "!Select [0, !Split [',', '{{resolve:ssm:/app/list}}']], !Ref Typed"
    )
    project.write("app.yaml", topic(f"!Join ['-', [{parts}]]", parameters))
    write_manifest(project, "Db: {secret: db}", STACK)
    release(aws, project)
    assert {state for state, *_ in findings(project, "--strict", expect=0).values()} == {"ok"}

    for name in ("/app/sub", "/app/typed"):
        aws.put(name, "2")
    aws.put("/app/list", "a,b", type="StringList")
    aws.put_secret("db", "2")
    project.run("update", "--env", "prod")
    assert findings(project, expect=1) == {
        "Db": ("differs", ("app", "differs", first)),
        "app.App": ("ok", ("app", "ok", None)),
        "ssm:/app/list": ("differs", ("app", "differs", None)),
        "ssm:/app/literal": ("ok", ("app", "ok", "1")),
        "ssm:/app/sub": ("differs", ("app", "differs", "1")),
        "ssm:/app/typed": ("differs", ("app", "differs", "1")),
    }


def test_a_live_environment_is_held_to_the_latest(project, ministack):
    ministack.put("/typed", "1")
    ministack.put("/host", "1")
    typed = "Typed: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /typed}"
    write_template(project, "app.yaml", typed, "Host", "Size")
    write_manifest(project, "Host: /host\nSize: {value: small}", STACK)
    release(ministack, project, "dev")
    project.run("status", "--env", "dev", "--strict")
    ministack.put("/typed", "2")
    ministack.client("ssm").delete_parameter(Name="/host")
    project.replace("params.yaml", "small", "large")
    assert findings(project, env="dev", expect=1) == {
        "Host": ("broken", ("app", "broken", None)),
        "Size": ("differs", ("app", "differs", None)),
        "ssm:/typed": ("differs", ("app", "differs", "1")),
    }


def test_a_pin_in_a_nested_stack(project, ministack):
    aws = ministack
    aws.put("/app/deep", "1")
    project.write("child.yaml", topic("!Sub '{{resolve:ssm:/${App}/deep}}'", "Parameters:\n  App: {Type: String}\n"))
    child = "{Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml, Parameters: {App: app}}}"
    project.write("app.yaml", f"Resources:\n  Child: {child}\n")
    write_manifest(project, "", STACK)
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    folder, copy = "build/prod/us-east-1/app", "nested/Child/template.yaml"
    aws.client("s3").create_bucket(Bucket="templates")
    aws.client("s3").put_object(Bucket="templates", Key="child", Body=project.read(f"{folder}/{copy}"))
    packaged = project.read(f"{folder}/template.yaml").replace(copy, f"'{aws.url}/templates/child'")
    deploy_stack(aws, project, "app", "prod", template=packaged)
    assert findings(project, "--strict", expect=0) == {"ssm:/app/deep": ("ok", ("app", "ok", "1"))}
    aws.put("/app/deep", "2")
    project.run("update", "--env", "prod")
    assert findings(project, expect=1) == {"ssm:/app/deep": ("differs", ("app", "differs", "1"))}


def test_two_labels_that_trade_versions_both_differ(project, aws):
    aws.put("/image", "1", "2")
    aws.label("/image", 1, "blue")
    aws.label("/image", 2, "green")
    project.write("app.yaml", topic("'{{resolve:ssm:/image:blue}} {{resolve:ssm:/image:green}}'"))
    write_manifest(project, "", STACK)
    release(aws, project)
    aws.label("/image", 2, "blue")
    aws.label("/image", 1, "green")
    project.run("update", "--env", "prod")
    assert findings(project, expect=1) == {
        "ssm:/image?label=blue": ("differs", ("app", "differs", "1")),
        "ssm:/image?label=green": ("differs", ("app", "differs", "2")),
    }


def test_what_cannot_be_known_is_never_fine(project, ministack):
    aws = ministack
    aws.put("/floats", "1")
    version = aws.put_secret("db", "1")
    aws.put_secret("api", "1")
    hidden = "Parameters:\n  Db: &hidden {Type: String, NoEcho: true}\n  DbVersion: {Type: String}\n  Api: *hidden\n"
    project.write("app.yaml", topic("'{{resolve:ssm:/floats}}'", hidden))
    roots = "terraform:\n  blind: {dir: ., keys: [Db]}\n  fed: {dir: fed, state: fed/terraform.tfstate, keys: [Db]}\n"
    later = "  later: {dir: later, state: later/terraform.tfstate, keys: [Db]}\n"
    write_manifest(project, "Db: {secret: db}\nApi: {secret: api}", STACK + roots + later)
    project.write("fed/main.tf", 'resource "terraform_data" "x" {}')
    Terraform(project.folder / "fed").init().apply()
    project.run("lock", "--env", "prod")
    assert "stack app not deployed: there is no stack app-prod" in " ".join(
        project.run("status", "--env", "prod", expect=1).stdout.split()
    )
    project.run("generate-params", "--env", "prod")
    deploy_stack(aws, project, "app", "prod", template=project.read("app.yaml"))
    assert findings(project, expect=1) == {
        "Api": ("unknown", ("app", "unknown", None)),
        "Db": (
            "unknown",
            ("app", "ok", version),
            ("blind", "unknown", None),
            ("fed", "unknown", None),
            ("later", "not deployed", None),
        ),
        "ssm:/floats": ("unknown", ("app", "unknown", None)),
    }


@pytest.mark.parametrize(
    ("status", "held", "state", "code"),
    [
        ("UPDATE_COMPLETE", "caf?", "unknown", 1),
        ("UPDATE_COMPLETE", "bar?", "differs", 1),
        ("UPDATE_IN_PROGRESS", "café", "unknown", 1),
        ("UPDATE_ROLLBACK_COMPLETE", "old", "differs", 1),
        ("ROLLBACK_COMPLETE", "café", "not deployed", 1),
    ],
)
def test_a_stack_in_each_state(project, aws, wire, status, held, state, code):
    aws.put("/name", "café")
    write_manifest(project, "Name: /name", STACK)
    write_template(project, "app.yaml", "Name")
    reply = described_stack("app-dev", status, parameters={"Name": held})
    wire.intercept = lambda call: reply if call.action == "DescribeStacks" else None
    assert findings(project, env="dev", expect=code) == {"Name": (state, ("app", state, None))}


@pytest.mark.parametrize(
    ("resolved", "state", "version", "code"),
    [("two", "ok", None, 0), ("one", "differs", "1", 1), (None, "differs", None, 1)],
)
def test_a_typed_parameter_is_judged_by_its_resolved_value(project, aws, wire, resolved, state, version, code):
    aws.put("/name", "one", "two")
    write_manifest(project, "Name: /name", STACK)
    write_template(project, "app.yaml", "Name: {Type: 'AWS::SSM::Parameter::Value<String>'}")
    reply = described_stack("app-dev", "UPDATE_COMPLETE", parameters={"Name": "/name"}, resolved={"Name": resolved})
    aws.client("cloudformation").create_stack(StackName="app-dev", TemplateBody=topic("x"))
    wire.intercept = lambda call: reply if call.action == "DescribeStacks" else None
    assert findings(project, env="dev", expect=code) == {"Name": (state, ("app", state, version))}


def test_a_typed_parameter_with_no_resolved_value_is_not_taken_for_a_name(project, aws, wire):
    aws.put("/name", "one")
    write_manifest(project, "", STACK)
    write_template(project, "app.yaml", "Name: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /name}")
    reply = described_stack("app-dev", "UPDATE_COMPLETE", parameters={"Name": "one"})
    project.run("generate-params", "--env", "dev")
    deploy_stack(aws, project, "app", "dev")
    wire.intercept = lambda call: reply if call.action == "DescribeStacks" else None
    values = project.run("status", "--env", "dev", "--format", "json").json["targets"][0]["values"]
    assert {value["address"]: value["state"] for value in values} == {"ssm:/name": "ok"}


def test_a_root_that_lacks_a_new_parameter_of_a_path_or_keeps_a_removed_one_differs(project, aws):
    aws.put("/f/old", "1")
    write_manifest(project, "Flags: {ssm_path: /f}", ROOT)
    root_in(project, "dev").apply()
    project.run("status", "--env", "dev", "--strict")
    aws.client("ssm").delete_parameter(Name="/f/old")
    aws.put("/f/new", "1")
    assert findings(project, env="dev", expect=1) == {
        "Flags": ("differs", ("net", "differs", None)),
        "FlagsNew": ("differs", ("net", "differs", None)),
    }
    project.run("lock", "--env", "prod")
    report = project.run("status", "--env", "prod", "--format", "json", expect=1).json
    assert (
        report["targets"][0]["consumers"][0]["note"]
        == "the state net/terraform.tfstate holds the values of dev/us-east-1"
    )


def test_a_workspace_that_was_applied_with_another_environments_values_differs(project, aws):
    aws.put("/host", "one")
    write_manifest(project, "Host: /host", ROOT)
    project.run("lock", "--env", "prod")
    root_in(project, "prod").apply()
    state = project.read("net/terraform.tfstate")
    (project.folder / "net/terraform.tfstate").unlink()
    for env in ("dev", "prod"):
        project.write(f"net/terraform.tfstate.d/{env}/terraform.tfstate", state)
    printed = project.run("status", "--env", "prod", expect=1).stdout
    assert "unknown" in printed and "give root net `workspace: ${env}`" in printed

    project.replace("params.yaml", "dir: net", "dir: net, workspace: '${env}'")
    project.run("status", "--env", "prod", "--strict")
    printed = project.run("status", "--env", "dev", expect=1).stdout
    assert printed.splitlines()[0].endswith("; 1 root differs")
    assert "holds the values of prod/us-east-1" in printed and "correct the module's `env`" in printed
    assert "apply" not in printed

    aws.client("s3").create_bucket(Bucket="states")
    aws.client("s3").put_object(Bucket="states", Key="net", Body=state.encode())
    role = f"arn:aws:iam::{aws.account}:role/${{env}}"
    write_manifest(
        project,
        "Host: /host",
        f"terraform:\n  net: {{dir: net, state: {{path: 's3://states/net', role_arn: '{role}'}}}}",
    )
    assert "check the `state` and `workspace`" in project.run("status", "--env", "dev", expect=1).stdout


@pytest.mark.parametrize("format", FORMATS)
def test_the_fix_generates_the_format_that_was_last_generated(project, aws, format):
    aws.put("/name", "one")
    write_manifest(project, "Name: /name", STACK)
    write_template(project, "app.yaml", "Name")
    (project.folder / ".git").mkdir()  # Git sync reads from a repository
    project.run("generate-params", "--env", "dev", "--format", format)
    before = project.files()
    fix = project.run("status", "--env", "dev", "--format", "json", expect=1).json["targets"][0]["consumers"][0]["fix"]
    project.paste(fix)
    assert project.files() == before
    assert ("sam build" in fix) == format.startswith("sam")
    (project.folder / "build/dev").rename(project.folder / "build/prod")
    assert fix in project.run("status", "--env", "dev", expect=1).stdout


def test_with_nothing_generated_the_fix_follows_a_samconfig(project, aws):
    write_manifest(project, "Name: {value: a}", STACK.replace("}", ", parameter_file: samconfig.toml}"))
    write_template(project, "app.yaml", "Name")
    project.write("samconfig.toml", '[dev.deploy.parameters]\nstack_name = "app"\n')
    assert "--stack app  # then sam build" in project.run("status", "--env", "dev", expect=1).stdout


def test_a_version_younger_than_the_deploy_is_not_the_one_deployed(project, aws, wire):
    aws.put("/name", "made again")
    write_manifest(project, "Name: /name", STACK.replace("}", ", parameters: {NameVersion: Name.version}}"))
    write_template(project, "app.yaml", "NameVersion")
    aws.client("cloudformation").create_stack(StackName="app-dev", TemplateBody=topic("x"))
    for year, state, code in ((2001, "differs", 1), (2999, "ok", 0)):
        reply = described_stack(
            "app-dev", "UPDATE_COMPLETE", parameters={"NameVersion": "1"}, updated=f"{year}-01-01T00:00:00Z"
        )
        wire.intercept = lambda call, reply=reply: reply if call.action == "DescribeStacks" else None
        assert findings(project, env="dev", expect=code) == {"Name": (state, ("app", state, "1"))}


def test_a_roots_keys_that_its_state_lacks_are_not_fine(project, aws):
    write_manifest(
        project, "A: {value: a}\nB: {value: b}\nC: {value: c}", ROOT.replace("tfstate", "tfstate, keys: [A]")
    )
    block = 'data "external" "x" {\n program = ["parambridge", "external"]\n query = { env = "dev", keys = "A*" }\n}\n'
    project.write("net/main.tf", block)
    Terraform(project.folder / "net").init().apply()
    project.replace("params.yaml", "keys: [A]", "keys: [A, B]")
    project.replace("params.yaml", "C:", "Another:")
    assert findings(project, env="dev", expect=1) == {
        "A": ("ok", ("net", "ok", None)),
        "Another": ("differs", ("net", "differs", None)),
        "B": ("unknown", ("net", "unknown", None)),
    }


def test_a_paths_key_takes_its_parameters_and_a_literal_is_compared(project, aws):
    aws.put("/f/a", "1")
    write_manifest(
        project, "Flags: {ssm_path: /f}", "stacks:\n  app: {template: app.yaml, parameters: {Stage: {value: one}}}"
    )
    write_template(project, "app.yaml", "FlagsA", "Stage")
    release(aws, project)
    project.run("status", "--env", "prod", "--strict")
    project.replace("params.yaml", "one", "two")
    assert findings(project, expect=1)["app.Stage"] == ("differs", ("app", "differs", None))
    aws.client("ssm").delete_parameter(Name="/f/a")
    report = project.run("status", "Flags", "--env", "prod", "--pins-only", expect=1).stdout
    assert " ".join(report.split()).endswith("broken: /f/a was deleted parambridge update Flags --env prod")
    assert (
        "fix: run `parambridge update Flags --env prod`"
        in project.run("update", "FlagsA", "--env", "prod", expect=2).stderr
    )


def test_a_fix_keeps_to_the_target_and_the_mode_that_were_checked(project, aws):
    for region in ("us-east-1", "eu-west-1"):
        aws.put("/host", "1", region=region)
    environments = "version: 1\nenvironments:\n  dev: {regions: [us-east-1, eu-west-1]}\n"
    write_manifest(project, "Host: /host", STACK, environments=environments)
    write_template(project, "app.yaml", "Host")
    project.run("lock", "--env", "dev")
    aws.put("/host", "2", region="eu-west-1")
    report = project.run("status", "--env", "dev", "--region", "eu-west-1", "--frozen", expect=1).stdout
    assert [line.partition("parambridge ")[2] for line in report.splitlines()[2:]] == [
        "update Host --env dev --region eu-west-1",
        "generate-params --env dev --region eu-west-1 --stack app --frozen  # then deploy it",
    ]


def test_a_lock_below_min_version_and_an_output_that_became_sensitive_are_broken(project, aws):
    def state(**more):
        project.write("s.tfstate", json.dumps({"version": 4, "outputs": {"o": {"value": "now-secret", **more}}}))

    aws.put("/a", "1")
    state()
    write_manifest(project, "A: {ssm: /a}\nO: {terraform_output: o, state: s.tfstate}")
    project.run("lock", "--env", "prod")
    project.write("s.tfstate", "damaged")
    project.run("status", "--env", "prod", "--pins-only", expect=2)
    state(sensitive=True)
    project.replace("params.yaml", "/a}", "/a, min_version: 2}")
    assert findings(project, expect=1) == {"A": ("broken",), "O": ("broken",)}
    assert "now-secret" not in project.run("status", "--env", "prod", expect=1).stdout


def test_access_denied_stops_the_job_and_so_does_a_mistyped_key(project, aws, wire):
    aws.put("/host", "1")
    write_manifest(project, "Host: /host", STACK)
    write_template(project, "app.yaml", "Host")
    project.run("lock", "--env", "prod")
    assert project.run("status", "Hots", "--env", "prod", expect=2).stderr == (
        "error: params.yaml: no value in use matches Hots\n  fix: did you mean Host?\n"
    )
    denied = (403, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
    for action, answer, message in (
        ("DescribeStacks", denied, "cloudformation:DescribeStacks on app-prod"),
        ("GetParameters", failure("AccessDeniedException"), "ssm:GetParameters on /host"),
    ):
        wire.intercept = lambda call, action=action, answer=answer: answer if call.action == action else None
        assert f"access denied: {message} in us-east-1" in project.run("status", "--env", "prod", expect=2).stderr


def test_a_root_feeds_a_stack_which_feeds_a_root_from_nothing(project, aws):
    write_manifest(
        project,
        """
        Subnets: {terraform_output: subnets, state: a/terraform.tfstate}
        Joined: {stack_output: "b-${env}.Joined"}
        """,
        """
        stacks:
          b: {template: b.yaml}
        terraform:
          a: {dir: a, state: a/terraform.tfstate}
          c: {dir: c, state: c/terraform.tfstate, keys: [Joined, Subnets]}
        """,
    )
    module = 'module "params" {{\n source = "{}"\n env = "prod"\n root = "{}"\n}}\n'
    project.write(
        "a/main.tf", module.format(MODULES / "parameters", "a") + 'output "subnets" { value = ["s-1", "s-2"] }'
    )
    project.write("c/main.tf", module.format(MODULES / "parameters", "c") + 'output "all" { value = module.params }')
    outputs = "Outputs:\n  Joined: {Value: !Join ['+', !Ref Subnets]}\n"
    project.write("b.yaml", topic("x", "Parameters:\n  Subnets: {Type: CommaDelimitedList}\n") + outputs)

    project.run("lock", "--env", "prod")
    assert findings(project, "--pins-only", expect=0) == {"Joined": ("waiting",), "Subnets": ("waiting",)}
    Terraform(project.folder / "a").init().apply()
    project.run("generate-params", "--env", "prod", "--stack", "b")
    assert "waiting: stack b has yet to make it" in project.run("status", "--env", "prod", expect=1).stdout
    deploy_stack(aws, project, "b", "prod")
    last = Terraform(project.folder / "c").init()
    last.apply()
    assert last.outputs()["all"]["values"]["Joined"] == "s-1+s-2"
    assert last.outputs()["all"]["lists"] == {"Subnets": ["s-1", "s-2"]}
    project.run("lock", "--env", "prod", "--check")
    project.run("status", "--env", "prod", "--strict")
