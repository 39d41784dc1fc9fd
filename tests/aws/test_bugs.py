"""A failed call is blamed on whoever is at fault: parambridge, the reply or the configuration."""

import sys

import pytest

from bridge.aws.client import Aws, Connection
from bridge.aws.errors import AwsError
from tests.support.project import execute
from tests.support.store import write_keys
from tests.support.wire import failure

HERE = Connection("us-east-1")
WITH_A_BUG = """if True:
    import sys
    from unittest.mock import patch
    from bridge.cli.main import main

    def bug(*_, **__):
        raise {kind}("hunter2")

    sys.stderr = sys.stdout
    with patch("{where}", bug):
        main()
"""


@pytest.mark.parametrize("kind", ["KeyError", "ValueError"])
@pytest.mark.parametrize(
    "where",
    [
        "bridge.aws.client._downloaded",
        "bridge.aws.client.Aws._new_session",
        "botocore.endpoint.Endpoint.make_request",
    ],
)
def test_a_bug_inside_a_call_is_reported_as_one(project, store, where, kind):
    write_keys(project, 1)
    script = WITH_A_BUG.format(where=where, kind=kind)
    report = execute([sys.executable, "-c", script, "lock", "--all"], cwd=project.folder, expect=2).stdout
    assert f"failed unexpectedly: {kind}" in report and "please report this" in report
    assert "hunter2" not in report and "Traceback" not in report


def test_a_misbuilt_request_is_ours_and_an_empty_name_is_the_users(store):
    with pytest.raises(Exception, match="Unknown parameter") as raised:
        Aws().call(HERE, "ssm:GetParameters", resource="/a", Names=["/a"], Typo=1)
    assert not isinstance(raised.value, AwsError)
    with pytest.raises(AwsError, match="check the name"):
        Aws().call(HERE, "secretsmanager:DescribeSecret", resource="", SecretId="")


@pytest.mark.parametrize(
    ("action", "arguments", "body"),
    [
        ("sts:GetCallerIdentity", {}, "<html>Sign in</html>"),
        ("sts:GetCallerIdentity", {}, "<html><p>"),
        ("sts:GetCallerIdentity", {}, "<a><GetCallerIdentityResult/></a>"),
        ("cloudformation:DescribeStacks", {"StackName": "a"}, "<a><DescribeStacksResult/></a>"),
        ("secretsmanager:DescribeSecret", {"SecretId": "a"}, "<html>Sign in</html>"),
        ("ssm:GetParameters", {"Names": ["a"]}, "[1]"),
        ("ssm:GetParameters", {"Names": ["a"]}, '{"Parameters": [{"LastModifiedDate": "soon"}]}'),
    ],
)
def test_a_foreign_reply_is_named(store, action, arguments, body):
    store.fault = lambda call: (200, body)
    with pytest.raises(AwsError, match=f"^{action} in us-east-1 got a reply that is not AWS's"):
        Aws().call(HERE, action, resource="a", **arguments)


def test_a_foreign_reply_for_a_profiles_role_is_named(project, store, monkeypatch):
    base = "[profile base]\naws_access_key_id = k\naws_secret_access_key = x\n"
    role = "[profile role]\nrole_arn = arn:aws:iam::123456789012:role/reader\nsource_profile = base\n"
    monkeypatch.setenv("AWS_CONFIG_FILE", str(project.write("config", base + role)))
    store.fault = lambda call: (200, "<a><AssumeRoleResult/></a>")
    with pytest.raises(AwsError, match="not AWS's"):
        Aws().account(Connection("us-east-1", "role"))


def test_a_wrong_setting_is_still_the_configurations(project, store):
    write_keys(project, 1)
    env = {"AWS_ENDPOINT_URL": "no url"}
    assert "the endpoint or proxy is not a valid URL" in project.run("lock", "--all", env=env, expect=2).stderr
    env = {"AWS_DEFAULTS_MODE": "none such"}
    assert "check your AWS configuration" in project.run("lock", "--all", env=env, expect=2).stderr


@pytest.mark.parametrize(("code", "is_denied"), [("AccessDeniedException", True), ("ExpiredTokenException", False)])
def test_a_denied_call_is_told_from_other_failures(store, code, is_denied):
    store.fault = lambda call: failure(code)
    with pytest.raises(AwsError) as raised:
        Aws().call(HERE, "ssm:GetParameters", resource="/a", Names=["/a"])
    assert (raised.value.code, raised.value.is_denied) == (code, is_denied)
