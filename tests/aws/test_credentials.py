import re

import pytest

from bridge.aws.client import Aws, Connection
from bridge.aws.errors import AwsError
from tests.support.manifests import write_manifest, write_template
from tests.support.wire import failure

OTHER = "210987654321"
ROLE = f"arn:aws:iam::{OTHER}:role/reader"


def manifest_with(project, settings, parameters="Host: /host", rest=""):
    environments = f"version: 1\nenvironments:\n  dev: {{regions: [us-east-1], {settings}}}\n"
    write_manifest(project, parameters, rest, environments=environments)


@pytest.fixture
def profiles(project, monkeypatch):
    text = "".join(f"[{name}]\naws_access_key_id = {name}-key\naws_secret_access_key = x\n" for name in ("one", "two"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(project.write("credentials", text)))


def test_no_credentials(project, aws):
    manifest_with(project, "", "A: /a\nB: {secret: b}")
    unset = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
    assert project.run("generate-params", "--env", "dev", env=unset, expect=2).stderr == (
        "error: no AWS credentials were found\n"
        "  fix: set AWS_PROFILE or the AWS_* keys in this shell, or `profile` in the manifest "
        "(parambridge cannot see Terraform's provider block)\n"
    )
    assert list(project.files()) == ["params.yaml"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (failure("ExpiredTokenException"), "the AWS credentials have expired"),
        (
            failure(
                "AccessDeniedException", "User: x is not authorized on resource: arn:aws:ssm:::parameter/host because"
            ),
            "access denied: ssm:GetParameters on arn:aws:ssm:::parameter/host in us-east-1",
        ),
        (
            failure("UnrecognizedClientException"),
            "AWS does not accept the AWS credentials in us-east-1 (UnrecognizedClientException)",
        ),
    ],
)
def test_a_refusal_names_its_cause(project, wire, answer, message):
    wire.intercept = lambda call: answer
    manifest_with(project, "")
    assert project.external(env="dev", expect=2).stderr.split("\n")[0] == f"error: {message}"


def test_an_unreachable_endpoint(project, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    manifest_with(project, "")
    assert project.external(env="dev", expect=2).stderr == (
        "error: ssm:GetParameters cannot reach http://127.0.0.1:1\n"
        "  fix: check the network, the proxy, the region and AWS_ENDPOINT_URL\n"
    )


@pytest.mark.parametrize("variable", ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_SSM", "HTTP_PROXY"])
@pytest.mark.parametrize(
    "url",
    [
        "http://me:hunter2@127.0.0.1:1",
        "http://me:a@hunter2@127.0.0.1:1/",
        "http://127.0.0.1:hunter2/x@127.0.0.1:1",
        "http://127.0.0.1:hunter2#x@127.0.0.1:1",
        "http://me:[hunter2@127.0.0.1:1",
        "http://me:hunter2@127.0.0.1:port",
        "ftp://me:hunter2@127.0.0.1:1",
        "me:hunter2@127.0.0.1:1",
    ],
)
def test_the_password_of_an_endpoint_or_a_proxy_is_not_printed(monkeypatch, variable, url):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    for name in ("NO_PROXY", "no_proxy", "http_proxy"):
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    monkeypatch.setenv(variable, url)
    with pytest.raises(AwsError) as raised:
        Aws(max_rate=1000).call(Connection("us-east-1"), "ssm:GetParameters", resource="/a", Names=["/a"])
    assert "hunter2" not in str(raised.value)
    assert re.search("cannot reach|is not a valid URL", str(raised.value))


def test_a_command_names_the_endpoint_without_its_password(project):
    manifest_with(project, "")
    env = {"AWS_MAX_ATTEMPTS": "1", "AWS_ENDPOINT_URL": "http://me:hunter2@127.0.0.1:1"}
    refusal = project.run("generate-params", "--env", "dev", "--verbose", env=env, expect=2).stderr
    assert "error: ssm:GetParameters cannot reach http://127.0.0.1:1\n" in refusal
    assert "hunter2" not in refusal


@pytest.mark.parametrize(
    ("shell", "key"),
    [
        ({"AWS_DEFAULT_PROFILE": "one", "AWS_PROFILE": "two"}, "two-key"),
        ({"AWS_DEFAULT_PROFILE": "one", "AWS_PROFILE": ""}, "one-key"),
        ({"AWS_DEFAULT_PROFILE": "one"}, "one-key"),
        ({"AWS_PROFILE": "two", "AWS_ACCESS_KEY_ID": "shell-key", "AWS_SECRET_ACCESS_KEY": "x"}, "shell-key"),
    ],
)
def test_aws_profile_comes_before_aws_default_profile(store, profiles, monkeypatch, shell, key):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    for name, value in shell.items():
        monkeypatch.setenv(name, value)
    Aws().account(Connection("us-east-1"))
    assert [call.access_key for call in store.wire.calls] == [key]


def test_the_wrong_account_is_refused_before_any_read(project, wire):
    manifest_with(project, "account: 012345678901")
    assert project.external(env="dev", expect=2).stderr == (
        "error: params.yaml:3: dev is account 012345678901, but the credentials are for account 123456789012\n"
        "  fix: use that account's credentials, or give dev a `profile` or `role_arn` in the manifest\n"
    )
    assert [call.action for call in wire.calls] == ["GetCallerIdentity"]


def test_terraforms_account_is_checked_against_credentials_lock_and_manifest(project, aws):
    aws.put("/host", "x")
    manifest_with(project, "")
    assert project.external(env="dev", account=OTHER, expect=2).stderr == (
        f"error: Terraform is in account {OTHER}, but the credentials are for account 123456789012\n"
        "  fix: give dev the provider's role as `role_arn` in the manifest: "
        "parambridge cannot see Terraform's provider block\n"
    )
    project.run("lock", "--env", "dev")
    assert project.external(env="dev", account=aws.account, frozen="true")["Host"] == "x"
    assert project.external(env="dev", account=OTHER, frozen="true", expect=2).stderr.startswith(
        f"error: locks/dev.us-east-1.json: Terraform is in account {OTHER}, but the lock is for account 123456789012\n"
    )
    manifest_with(project, "account: 123456789012")
    assert "but dev is account 123456789012" in project.external(env="dev", account=OTHER, expect=2).stderr


def test_a_lock_is_not_updated_from_another_account(project, aws):
    aws.put("/host", "x")
    manifest_with(project, "")
    project.run("lock", "--env", "dev")
    before = project.files()["locks/dev.us-east-1.json"]
    manifest_with(project, f"role_arn: '{ROLE}'")
    assert project.run("update", "--env", "dev", expect=2).stderr.startswith(
        f"error: locks/dev.us-east-1.json: the lock is for account 123456789012, "
        f"but the credentials are for account {OTHER}"
    )
    assert project.files()["locks/dev.us-east-1.json"] == before


def test_the_role_is_assumed_from_the_profile_and_reads_use_the_role(project, wire, profiles):
    manifest_with(project, f"profile: one, role_arn: '{ROLE}'", "Id: {value: '${account}'}\nT: {ssm: /t, default: x}")
    assert project.external(env="dev")["Id"] == OTHER
    (assume,), (read,) = wire.named("AssumeRole"), wire.named("GetParameters")
    assert (assume.access_key, assume.body["RoleArn"]) == ("one-key", ROLE)
    assert read.access_key.startswith("ASIA")


@pytest.mark.parametrize(
    ("flags", "key"), [([], "one-key"), (["--profile", "two"], "two-key"), (["--no-profile"], "testing")]
)
def test_the_flags_replace_the_environments_profile_alone(project, wire, aws, profiles, flags, key):
    aws.put("/host", "x")
    aws.put("/own", "y")
    manifest_with(project, "profile: one", "Host: /host\nOwn: {ssm: /own, profile: one}")
    project.run("generate-params", "--env", "dev", *flags)
    keys = {name: call.access_key for call in wire.calls for name in call.body["Names"]}
    assert keys == {"/host": key, "/own": "one-key"}


def test_a_missing_profile(project):
    manifest_with(project, "profile: absent")
    assert project.external(env="dev", expect=2).stderr.startswith("error: there is no AWS profile named absent\n")


def test_an_entry_from_another_region_gives_a_value_but_no_reference(project, aws):
    aws.put("/cert", "far", region="eu-west-1")
    aws.put("/cert", "near")
    keys = "Far: {ssm: /cert, region: eu-west-1}\nNear: {ssm: /cert, region: us-east-1}"
    manifest_with(project, "", keys, "stacks:\n  app: {template: t.yaml}")
    result = project.external(env="dev")
    assert (result["Far"], "Far.ref" in result, result["Near.ref"]) == ("far", False, "{{resolve:ssm:/cert:1}}")
    write_template(project, "t.yaml", "FarRef")
    project.replace("params.yaml", "template: t.yaml", "template: t.yaml, parameters: {FarRef: Far.ref}")
    assert (
        "CloudFormation would look in the stack's own"
        in project.run("generate-params", "--env", "dev", expect=2).stderr
    )
