"""Environments that only their credentials tell apart."""

import json
from functools import partial

import boto3
import pytest

from bridge.cli.group import parambridge
from bridge.estate.consumers import Chosen
from bridge.manifest import load
from bridge.model.problems import BridgeError
from bridge.run.session import Session
from bridge.run.shared_stacks import refuse_shared_stacks
from tests.support import manifests
from tests.support.manifests import ENVIRONMENTS, write_template

OURS, OTHER = "123456789012", "210987654321"
AMI = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
APP = "stacks:\n  app: {template: t.yaml}\n"
write_manifest = partial(manifests.write_manifest, environments=ENVIRONMENTS)  # which name no account


def environments(**settings):
    lines = (f'  "{name}": {{regions: [us-east-1], {text}}}\n' for name, text in settings.items())
    return "version: 1\nenvironments:\n" + "".join(lines)


def write_reader(project, *names):
    topics = "".join(
        f"  T{n}: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: !Sub '{{{{resolve:ssm:{name}}}}}'}}}}\n"
        for n, name in enumerate(names)
    )
    project.write("t.yaml", f"Parameters:\n  Env: {{Type: String}}\nResources:\n{topics}")


@pytest.fixture
def lock(project, aws, monkeypatch):
    """Runs `lock` in this process, and gives its refusal or None."""
    for name in ("/host", "/dev/host", "/prod/host", "/pager"):
        aws.put(name, "db")
    aws.label("/host", 1, "stable")
    monkeypatch.chdir(project.folder)

    def run(*flags):
        try:
            parambridge.main(["lock", "--max-rate", "1000", *(flags or ("--env", "prod"))], standalone_mode=False)
        except BridgeError as cause:
            return str(cause)
        return None

    return run


def test_the_credentials_of_dev_do_not_bring_its_values_to_prod(project, ministack):
    for account, host in ((OURS, "dev-db"), (OTHER, "prod-db")):
        ssm = boto3.client("ssm", aws_access_key_id=account, aws_secret_access_key="x", endpoint_url=ministack.url)
        ssm.put_parameter(Name="/db/host", Value=host, Type="String")
    write_manifest(project, "Host: /db/host")
    before, dev, prod = project.files(), {"AWS_ACCESS_KEY_ID": OURS}, {"AWS_ACCESS_KEY_ID": OTHER}
    for command in ("lock", "update"):
        assert project.run(command, "--all", env=dev, expect=2).stderr == (
            "error: params.yaml:4: prod reads the same sources in us-east-1 as dev, such as /db/host, so with the "
            f"credentials of dev it would lock the values of dev [prod in us-east-1, account {OURS}]\n"
            f'  fix: add `account: "{OURS}"` to prod if that is its account, as it is of these credentials; '
            "if not, write its own id there, and sign in to that\n"
        )
    assert project.files() == before
    project.replace("params.yaml", "locked: true", f'locked: true, account: "{OTHER}"')
    assert f"the credentials are for account {OURS}" in project.run("lock", "--all", env=dev, expect=2).stderr
    project.run("lock", "--env", "prod", env=prod)
    assert project.external(env="prod")["Host"] == "prod-db"


@pytest.mark.parametrize(
    ("keys", "stops"),
    [
        ("A: /host", True),
        ("A: /${env}/host", False),
        ("A: /host\nB: /${env}/host", False),
        (f"A: {AMI}", False),
        (f"A: {AMI}\nB: /${{env}}/host", False),
        (f"A: /host\nB: {{environments: {{prod: {AMI}}}}}", True),
        ("A: /host\nB: {ssm: '/${env}/absent', default: x}", True),
        ("A: /host\nB: {value: '${env}'}", True),
        ("A: /host\nB: {environments: {dev: /dev/host}}", True),
        ("A: {ssm: /host, environments: {prod: {ssm: /host, version: 1}}}", True),
        ("A: {ssm_path: /dev}", True),
        ("A: /host\nB: {environments: {prod: /pager}}", True),
        ("A: /host\nB: {environments: {prod: /pager}}\nC: {environments: {dev: /debug}}", True),
        ("A: /host\nB: {environments: {prod: /pager, dev: /debug}}", False),
        ("A: /host\nB: {environments: {prod: /prod/host}}", False),
        ("A: {environments: {prod: /pager}}", False),
        ("A: {ssm: /host, environments: {prod: {ssm: /host, label: stable}}}", True),
        ("A: {ssm_path: /dev, environments: {prod: {ssm: /dev/host}}}", True),
        ("A: {ssm: /dev/host, environments: {prod: {ssm_path: /dev}}}", True),
        ("A: {value: a}", False),
    ],
)
def test_one_source_that_is_named_for_it_tells_an_environment_apart(project, lock, keys, stops):
    write_manifest(project, keys)
    refusal = lock()
    assert refusal.startswith("params.yaml:4: prod reads the same sources") if stops else refusal is None
    assert (project.folder / "locks").exists() != stops


@pytest.mark.parametrize(
    ("keys", "names", "stops"),
    [
        ("", ["/host"], True),
        ("", ["/${Env}/host"], False),
        ("A: /host", ["/host", "/${Env}/host"], False),
        ("A: /${env}/host", ["/host"], False),
    ],
)
def test_a_templates_references_count_as_sources(project, lock, keys, names, stops):
    write_reader(project, *names)
    write_manifest(project, "Env: {value: '${env}'}\n" + keys, APP)
    refusal = lock()
    assert "prod reads the same sources" in refusal if stops else refusal is None


@pytest.mark.parametrize(("for_dev", "stops"), [("none", True), ("'{{resolve:ssm:/debug}}'", False)])
def test_a_reference_that_only_prod_reads_does_not_tell_it_apart(project, lock, for_dev, stops):
    project.write(
        "t.yaml",
        "Parameters: {Env: {Type: String}}\nConditions: {Prod: !Equals [!Ref Env, prod]}\nResources:\n  T:\n"
        "    Type: AWS::SNS::Topic\n"
        f"    Properties: {{DisplayName: !If [Prod, '{{{{resolve:ssm:/pager}}}}', {for_dev}]}}\n",
    )
    write_manifest(project, "Env: {value: '${env}'}\nA: /host", APP)
    refusal = lock()
    assert "prod reads the same sources" in refusal if stops else refusal is None


@pytest.mark.parametrize(
    "setting", [f'account: "{OURS}"', f"role_arn: 'arn:aws:iam::{OURS}:role/reader'", "profile: prod"]
)
def test_the_manifest_settles_it(project, lock, monkeypatch, setting):
    keys = project.write("credentials", "[prod]\naws_access_key_id = k\naws_secret_access_key = x\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(keys))
    write_manifest(project, "A: /host", environments=environments(dev="", prod=f"locked: true, {setting}"))
    assert lock() is None


@pytest.mark.parametrize("targets", ["--all", "--env=prod"])
def test_a_profile_that_the_run_leaves_out_settles_nothing(project, lock, targets):
    write_manifest(project, "A: /host", environments=environments(dev="", prod="locked: true, profile: prod"))
    assert "prod reads the same sources" in lock(targets, "--no-profile")


def test_previews_count_as_one_environment(project, lock):
    write_manifest(project, "A: /host", environments=environments(prod="locked: true", **{"pr-*": ""}))
    assert "prod reads the same sources in us-east-1 as pr-*," in lock()
    write_manifest(project, "A: /host", environments=environments(**{"pr-*": "locked: true"}))
    assert lock("--env", "pr-7") is None


def test_other_regions_and_live_environments_stop_nothing(project, lock):
    write_manifest(
        project, "A: /host", environments=environments(prod="locked: true") + "  dev: {regions: [eu-west-1]}\n"
    )
    assert lock() is None
    write_manifest(project, "A: /host")
    assert lock("--env", "dev") is None


def test_a_lock_that_exists_knows_its_account_in_a_new_region_too(project, aws, lock):
    aws.put("/host", "db", region="eu-west-1")
    write_manifest(project, "A: /host", environments=environments(prod="locked: true"))
    assert lock() is None
    project.replace("params.yaml", "environments:\n", "environments:\n  dev: {regions: [us-east-1]}\n")
    project.replace("params.yaml", "[us-east-1]", "[us-east-1, eu-west-1]")
    assert lock() is None
    assert json.loads(project.read("locks/prod.eu-west-1.json"))["account"] == OURS


def test_a_lock_that_read_nothing_does_not_settle_the_account(project, lock):
    write_manifest(project, "A: {value: a}")
    assert lock() is None
    write_manifest(project, "A: /host")
    assert "prod reads the same sources" in lock()


def shared(project, *envs, stacks=()):
    session = Session(load(project.folder / "params.yaml"))
    try:
        refuse_shared_stacks(session, session.manifest.targets(envs), Chosen(stacks=stacks))
    except BridgeError as cause:
        return [problem.message for problem in cause.problems]
    return []


@pytest.fixture
def preview(project, aws):
    write_template(project, "t.yaml")
    project.write("samconfig.toml", 'version = 0.1\n[dev.deploy.parameters]\nstack_name = "shop-dev"\n')
    stacks = "stacks:\n  app: {template: t.yaml, parameter_file: samconfig.toml, config_env: dev}\n"
    written = 'version: 1\nenvironments:\n  dev: {regions: [us-east-1]}\n  "pr-*": {extends: dev}\n'
    write_manifest(project, "A: {value: a}", stacks, environments=written)
    return project


@pytest.mark.parametrize(
    "command",
    [
        "generate-params",
        "generate-params --stdout --format cli",
        "lock",
        "update",
        "status",
        "userdata diff --stack app",
        "external",
    ],
)
def test_a_preview_does_not_take_the_stack_of_what_it_extends(preview, command):
    before = preview.files()
    arguments = [command] if command == "external" else [*command.split(), "--env", "pr-7"]
    assert preview.run(*arguments, stdin='{"env": "pr-7", "stack": "app"}', expect=2).stderr == (
        "error: params.yaml:8: pr-7 and dev would both deploy the stack shop-dev in us-east-1, and nothing says that "
        "their accounts differ\n"
        '  fix: give it `name: "app-${env}"`, or narrow its `environments`; '
        "if they are in two accounts, give each environment its `account`\n"
    )
    assert preview.files() == before


def test_a_run_for_one_stack_reads_its_own_parameter_files_alone(preview):
    preview.write("other.toml", preview.read("samconfig.toml"))
    stacks = """
        stacks:
          preview: {template: t.yaml, parameter_file: samconfig.toml, config_env: dev, environments: ["pr-*"]}
          app: {template: t.yaml, parameter_file: samconfig.toml, environments: [dev]}
    """
    written = environments(dev="", **{"pr-*": ""})
    write_manifest(preview, "A: {value: a}", stacks, environments=written)
    assert shared(preview, "pr-7", stacks=["preview"])[0].startswith("pr-7 and dev would both deploy")
    preview.replace("params.yaml", "samconfig.toml, environments", "other.toml, environments")
    preview.replace("params.yaml", '["pr-*"]', "[pr-7]")
    preview.replace("params.yaml", '"pr-*"', "pr-7")
    assert (len(shared(preview, "pr-7")), shared(preview, "pr-7", stacks=["preview"])) == (1, [])


def test_the_name_that_the_fix_offers_settles_it(preview):
    assert shared(preview, "dev") == []
    preview.replace("params.yaml", "config_env: dev", 'config_env: dev, name: "app-${env}"')
    preview.run("generate-params", "--env", "pr-7", "--format", "samconfig")
    assert 'stack_name = "app-pr-7"' in preview.read("build/pr-7/us-east-1/app/samconfig.toml")


@pytest.mark.parametrize("name", ["shop", "shop-${account}", "shop-${region}"])
@pytest.mark.parametrize(
    ("dev", "prod", "refused"),
    [
        ("", "", True),
        (f'account: "{OURS}"', f'account: "{OURS}"', True),
        (f'account: "{OURS}"', f"role_arn: 'arn:aws:iam::{OURS}:role/reader'", True),
        ("", f'account: "{OURS}"', True),
        ("", f'account: "{OTHER}"', False),
        (f'account: "{OURS}"', f'account: "{OTHER}"', False),
        (f'account: "{OURS}"', "", False),
        ("", "profile: prod", False),
    ],
)
def test_one_name_is_refused_unless_the_accounts_differ(project, aws, name, dev, prod, refused):
    stacks = f"stacks:\n  app: {{template: t.yaml, name: '{name}'}}\n"
    write_manifest(project, "A: /a", stacks, environments=environments(dev=dev, prod=prod))
    assert [each.startswith("dev and prod would both deploy") for each in shared(project, "dev")] == [True] * refused


@pytest.mark.parametrize(("account", "expected"), [(OTHER, 0), (OURS, 1)])
def test_a_lock_says_which_account_its_environment_is_in(project, aws, account, expected):
    write_manifest(project, "A: /a", "stacks:\n  app: {template: t.yaml, name: shop}\n")
    stored = {"format": 1, "account": account, "region": "us-east-1", "entries": {}, "keys": {}}
    project.write("locks/prod.us-east-1.json", json.dumps(stored))
    assert len(shared(project, "dev")) == expected
    assert shared(project, "prod") == []


def test_a_frozen_run_makes_no_call_for_it(project, wire):
    stacks = "stacks:\n  app: {template: t.yaml, name: shop}\n"
    write_manifest(project, "A: /a", stacks)
    assert (len(shared(project, "prod")), wire.calls) == (1, [])


def test_two_previews_two_keys_and_only_the_chosen_stacks(project, aws):
    stacks = """
        stacks:
          preview: {template: t.yaml, name: preview, environments: ["pr-*"]}
          old: {template: t.yaml, name: web-prod, environments: [dev]}
          web: {template: t.yaml, environments: [prod]}
          own: {template: t.yaml}
    """
    account = f'account: "{OURS}"'
    write_manifest(project, "A: /a", stacks, environments=environments(dev=account, prod=account, **{"pr-*": account}))
    where = f"in us-east-1 of account {OURS}"
    assert shared(project, "pr-1") == [f"pr-1 and pr-2 would both deploy the stack preview {where}"]
    assert shared(project) == [f"dev and prod would both deploy the stack web-prod {where}"]
    assert shared(project, stacks=["own"]) == []


def test_an_apps_stacks_are_compared_within_one_run(project, aws):
    artifact = {
        "type": "aws:cloudformation:stack",
        "environment": "aws://unknown-account/unknown-region",
        "properties": {"templateFile": "Api.template.json"},
    }
    project.write("cdk.out/manifest.json", json.dumps({"version": "36.0.0", "artifacts": {"Api": artifact}}))
    project.write("cdk.out/Api.template.json", '{"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}}')
    stacks = "stacks:\n  web: {cdk: cdk.out, select: Api}\n"
    write_manifest(project, "A: /a", stacks, environments=environments(dev="", prod=""))
    assert shared(project, "dev") == []
    assert shared(project) == [f"dev and prod would both deploy the stack Api in us-east-1 of account {OURS}"]
