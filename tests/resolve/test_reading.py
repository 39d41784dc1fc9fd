"""Live reads of parameters and secrets, through `external`."""

import itertools
import json

import pytest

from tests.support.manifests import write_manifest
from tests.support.wire import failure


def values(result):
    return {key: text for key, text in result.items() if "." not in key and not key.startswith("_")}


def reply(name, value, version, selector=None, type="String"):
    return {"Name": name, "Type": type, "Value": value, "Version": version} | (
        {"Selector": selector} if selector else {}
    )


def answer_from_names(call):
    return 200, {"Parameters": [reply(name, f"value of {name}", 1) for name in call.body["Names"]]}


def test_a_result_has_every_form_of_a_value(project, aws):
    aws.put("/app/dev/host", "one", "two", "three")
    aws.put("/app/ips", "a, b", type="StringList")
    aws.put("/app/token", "hidden", type="SecureString")
    version = aws.put_secret("app/db", '{"pw": "hidden"}')
    write_manifest(project, "Host: /app/${env}/host\nIps: /app/ips\nToken: /app/token\nDb: {secret: app/db, key: pw}")
    result = project.external(env="dev")
    arns = {key: result.pop(f"{key}.arn") for key in ("Host", "Ips", "Token", "Db")}
    assert arns["Host"] == "arn:aws:ssm:us-east-1:123456789012:parameter/app/dev/host"
    assert result.pop("Token.wo_version").isdecimal() and result.pop("Db.wo_version").isdecimal()
    assert result == {
        "Host": "three",
        "Host.version": "3",
        "Host.ref": "{{resolve:ssm:/app/dev/host:3}}",
        "Host.name": "/app/dev/host",
        "Host.type": "String",
        "Ips": "a, b",
        "Ips.json": '["a", "b"]',
        "Ips.version": "1",
        "Ips.ref": "{{resolve:ssm:/app/ips:1}}",
        "Ips.name": "/app/ips",
        "Ips.type": "StringList",
        "Token.version": "1",
        "Token.ref": "{{resolve:ssm-secure:/app/token:1}}",
        "Token.name": "/app/token",
        "Token.type": "SecureString",
        "Token.value_from": arns["Token"],
        "Db.key": "pw",
        "Db.value_from": f"{arns['Db']}:pw::{version}",
        "Db.version": version,
        "Db.ref": f"{{{{resolve:secretsmanager:app/db:SecretString:pw::{version}}}}}",
        "Db.name": "app/db",
        "Db.type": "Secret",
        "_env": "dev",
        "_region": "us-east-1",
        "_warnings": "",
    }


@pytest.mark.parametrize(("count", "calls"), [(11, 2), (800, 80)])
def test_ten_names_go_in_a_call_and_each_is_asked_once(project, wire, count, calls):
    wire.intercept = answer_from_names
    write_manifest(project, "".join(f"K{n}: /p/{n}\n" for n in range(count)) + "Again: /p/0")
    assert values(project.external(env="dev")) == {f"K{n}": f"value of /p/{n}" for n in range(count)} | {
        "Again": "value of /p/0"
    }
    assert [call.action for call in wire.calls] == ["GetParameters"] * calls
    assert max(len(call.body["Names"]) for call in wire.calls) <= 10


def test_everything_that_is_missing_is_listed_at_once(project, aws):
    for n in range(7):
        aws.put(f"/p/{n}", "x")
    write_manifest(project, "".join(f"K{n}: /p/{n}\n" for n in range(10)) + "Db: {secret: app/db}")
    assert project.external(env="dev", expect=2).stderr.split("\n")[::2] == [
        "error: params.yaml:13: K7: the parameter /p/7 does not exist in us-east-1",
        "error: params.yaml:14: K8: the parameter /p/8 does not exist in us-east-1",
        "error: params.yaml:15: K9: the parameter /p/9 does not exist in us-east-1",
        "error: params.yaml:16: Db: the secret app/db does not exist in us-east-1",
        "",
    ]


SELECTORS = "Latest: /app/host\nFirst: {ssm: /app/host, version: 1}\nStable: {ssm: /app/host, label: stable}"


@pytest.mark.parametrize("emulator", ["aws", "ministack"])
def test_each_selector_of_one_name_gets_its_own_version(project, request, emulator):
    aws = request.getfixturevalue(emulator)
    aws.put("/app/host", "one", "two", "three")
    aws.label("/app/host", 2, "stable")
    write_manifest(project, SELECTORS)
    assert values(project.external(env="dev")) == {"Latest": "three", "First": "one", "Stable": "two"}


def test_a_reply_is_matched_by_name_and_selector_whatever_its_order(project, wire):
    every = [
        reply("/app/host", "two", 2, ":stable"),
        reply("/app/host", "three", 3),
        reply("/app/host", "one", 1, ":1"),
    ]
    wire.intercept = lambda call: (200, {"Parameters": every})
    write_manifest(project, SELECTORS)
    assert values(project.external(env="dev")) == {"Latest": "three", "First": "one", "Stable": "two"}


def test_a_path_is_read_to_its_end_past_an_empty_page(project, wire):
    pages = {
        None: {"Parameters": [reply("/f/a/b-c", "1", 1)], "NextToken": "2"},
        "2": {"Parameters": [], "NextToken": "3"},
        "3": {"Parameters": [reply("/f/dark_mode", "2", 4)]},
    }
    wire.intercept = lambda call: (200, pages[call.body.get("NextToken")])
    write_manifest(project, "Flags: {ssm_path: /f/}\nOther: /other")
    assert values(project.external(env="dev", keys="Flags")) == {"FlagsABC": "1", "FlagsDarkMode": "2"}
    assert values(project.external(env="dev", keys="flags_d*")) == {"FlagsDarkMode": "2"}
    assert {call.action for call in wire.calls} == {"GetParametersByPath"}


def test_two_parameters_that_would_be_one_key_are_an_error(project, aws):
    for name in ("/f/a-b", "/f/a/b", "/f/c"):
        aws.put(name, "x")
    write_manifest(project, "Flags: {ssm_path: /f}\nFlagsC: {value: y}")
    assert project.external(env="dev", expect=2).stderr.split("\n")[:-1:2] == [
        "error: params.yaml:6: /f/a/b would be the key FlagsAB, and so is /f/a-b",
        "error: params.yaml:6: /f/c would be the key FlagsC, and so is the key FlagsC on line 7",
    ]


def test_throttling_only_delays(project, wire):
    count = itertools.count(1)
    wire.intercept = lambda call: failure("ThrottlingException") if next(count) % 3 == 0 else answer_from_names(call)
    write_manifest(project, "".join(f"K{n}: /p/{n}\n" for n in range(50)))
    assert values(project.external(env="dev")) == {f"K{n}": f"value of /p/{n}" for n in range(50)}
    assert len(wire.calls) == 7


def test_a_default_stands_in_for_a_parameter_that_does_not_exist(project, aws):
    write_manifest(project, "T: {ssm: /t, default: 30}\nL: {ssm: /l, label: stable, default: [a, b]}")
    result = project.external(env="dev")
    assert (result["T"], result["L.json"], "T.version" in result, "T.ref" in result) == (
        "30",
        '["a", "b"]',
        False,
        False,
    )
    assert result["_warnings"].split("\n")[0] == "T takes its default in dev/us-east-1: the parameter /t does not exist"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (failure("AccessDeniedException"), "access denied: ssm:GetParameters on /t in us-east-1"),
        (failure("ThrottlingException"), "AWS went on throttling ssm:GetParameters in us-east-1 through every retry"),
        ((200, {}), "ssm:GetParameters in us-east-1 did not answer for /t"),
    ],
)
def test_a_failed_call_never_takes_the_default(project, wire, monkeypatch, answer, message):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    wire.intercept = lambda call: answer
    write_manifest(project, "T: {ssm: /t, default: 30}")
    assert project.external(env="dev", expect=2).stderr.split("\n")[0] == f"error: {message}"


def test_a_missing_label_or_version_is_an_error_even_with_a_default(project, aws):
    aws.put("/t", "one", "two")
    write_manifest(
        project,
        """
        A: {ssm: /t, label: stable, default: 30}
        B: {ssm: /t, version: 9, default: 30}
        C: {ssm: /t, min_version: 3}
        """,
    )
    assert project.external(env="dev", expect=2).stderr.split("\n")[:-1:2] == [
        "error: params.yaml:6: A: no version of /t in us-east-1 has the label stable",
        "error: params.yaml:7: B: /t in us-east-1 has no version 9; the latest is 2",
        "error: params.yaml:8: C is at version 2 in dev/us-east-1, below min_version 3",
    ]


def test_a_string_list_stored_as_json_is_its_items(project, aws):
    aws.put("/l", '["a","b"]', type="StringList")
    aws.put("/s", '["a","b"]')
    write_manifest(project, "L: /l\nS: /s")
    result = project.external(env="dev")
    assert (result["L"], result["L.json"], result["S"], "S.json" in result) == ("a,b", '["a", "b"]', '["a","b"]', False)


def test_secrets_by_stage_by_arn_and_with_a_name_like_the_end_of_an_arn(project, aws):
    first, second = aws.put_secret("app/db", "1"), aws.put_secret("app/db", "2")
    odd = aws.put_secret("app/db-abc123", "3")
    arn = aws.client("secretsmanager").describe_secret(SecretId="app/db")["ARN"]
    write_manifest(
        project,
        f"Old: {{secret: app/db, stage: AWSPREVIOUS}}\nArn: {{secret: '{arn}'}}\nOdd: {{secret: app/db-abc123}}",
    )
    result = project.external(env="dev")
    assert result["Old.ref"] == f"{{{{resolve:secretsmanager:app/db:SecretString:::{first}}}}}"
    assert result["Arn.ref"] == f"{{{{resolve:secretsmanager:{arn}:SecretString:::{second}}}}}"
    assert result["Odd.ref"] == f"{{{{resolve:secretsmanager:app/db-abc123:SecretString:::{odd}}}}}"


def test_a_secret_that_rotates_is_pinned_only_on_request(project, aws):
    aws.put_secret("db", "1")
    secrets = aws.client("secretsmanager")
    secrets.rotate_secret(SecretId="db", RotationRules={"AutomaticallyAfterDays": 30}, RotateImmediately=False)
    write_manifest(project, "Db: {secret: db, key: pw}")
    project.run("lock", "--env", "prod")
    assert "version" not in json.loads(project.read("locks/prod.us-east-1.json"))["entries"]["secret:db"]
    result = project.external(env="prod")
    assert (result["Db.ref"], "Db.version" in result) == ("{{resolve:secretsmanager:db:SecretString:pw}}", False)
    assert result["_warnings"] == ""

    write_manifest(project, "Db: {secret: db, key: pw, pin: true}")
    assert "has no value for secret:db" in project.external(env="prod", expect=2).stderr
    project.run("lock", "--env", "prod")
    stages = secrets.describe_secret(SecretId="db")["VersionIdsToStages"]
    result = project.external(env="prod")
    assert ("AWSCURRENT" in stages[result["Db.version"]], result["_warnings"]) == (True, "")


def test_a_secret_scheduled_for_deletion_is_named(project, aws):
    aws.put_secret("db", "1")
    aws.client("secretsmanager").delete_secret(SecretId="db")
    write_manifest(project, "Db: {secret: db}")
    assert project.external(env="dev", expect=2).stderr == (
        "error: params.yaml:6: Db: the secret db in us-east-1 is scheduled for deletion\n"
        "  fix: restore it with `aws secretsmanager restore-secret`, or name another\n"
    )


def test_only_the_asked_keys_are_read(project, wire, aws):
    aws.put("/here", "x")
    write_manifest(
        project,
        "Here: /here\nLater: /later\nFlags: {ssm_path: /flags}\nVpc: {stack_output: net.Vpc}",
        "terraform:\n  net: {dir: ., keys: [Here]}",
    )
    assert values(project.external(env="dev", root="net")) == values(project.external(env="dev", keys="here"))
    assert [call.body for call in wire.calls] == [{"Names": ["/here"]}] * 2


def test_null_and_empty_mean_absent_in_a_query(project):
    write_manifest(project, "A: {value: 1}\nB: {value: [x, 2]}")
    result = project.external(env="dev", keys=None, region="", frozen="")
    assert result == project.external(env="dev")
    assert (values(result), result["B.json"]) == ({"A": "1", "B": "x,2"}, '["x", "2"]')


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("", "`external` reads a query, one JSON object, from standard input"),
        ("{}", "params.yaml: the query needs `env`"),
        ('{"env": "dev", "frozn": "true"}', "a query has no key frozn"),
        ('{"env": "dev", "frozen": "ture"}', "the query's `frozen` must be true or false, not 'ture'"),
        ('{"env": "dev", "keys": ["A"]}', "the query's `keys` must be a string"),
        ('{"env": "dev", "keys": " , "}', "the query's `keys` names no key"),
        ('{"env": "dev", "manifest": "\\u0000"}', "the query's `manifest` holds a NUL character"),
        ('{"env": "dev", "keys": "Hots"}', "params.yaml: there is no key named Hots in dev"),
        ('{"env": "dev", "keys": "X*"}', "params.yaml: no key in dev matches X*"),
        ('{"env": "dev", "root": "net"}', "params.yaml: there is no root named net"),
        ('{"env": "wide"}', "params.yaml:4: wide has several regions, so the query needs `region`"),
    ],
)
def test_a_bad_query_gets_a_message_that_stands_alone(project, query, message):
    environments = (
        "version: 1\nenvironments:\n  dev: {regions: [us-east-1]}\n  wide: {regions: [us-east-1, eu-west-1]}\n"
    )
    write_manifest(project, "Host: {value: x}", environments=environments)
    result = project.run("external", stdin=query, expect=2)
    assert (result.stdout, result.stderr.split("\n")[0]) == ("", f"error: {message}")
