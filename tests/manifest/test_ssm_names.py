import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.manifest import load
from bridge.manifest.names import parameter_name_problem
from bridge.manifest.secrecy import Secrecy
from bridge.model.address import Address
from bridge.model.problems import BridgeError
from tests.support.manifests import write_manifest

ARN = "arn:aws:ssm:us-east-1:123456789012:parameter"


def problems(project, parameters):
    with pytest.raises(BridgeError) as caught:
        load(write_manifest(project, parameters))
    return [(problem.at.line, problem.message, problem.fix) for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("kind", "name", "fault"),
    [
        ("ssm", "a/b/c", "it does not start with /"),
        ("ssm", "/a//b", "it has an empty level"),
        ("ssm", f"{ARN}//a", "it has an empty level"),
        ("ssm", "/a/b/", "it ends with /"),
        ("ssm", "/", "it ends with /"),
        ("ssm", "/a" * 16, "it has 16 levels"),
        ("ssm", "/a b", "it holds a space"),
        ("ssm", "/café", "it holds 'é'"),
        ("ssm", "/a:2", "it holds ':'"),
        ("ssm", "a" * 1012, "it is longer than 1,011 characters"),
        ("ssm", "arn:aws:s3:::a", "an ARN here must name one parameter, as arn:aws:ssm:REGION:ACCOUNT:parameter/NAME"),
        ("ssm_path", "a", "it does not start with /"),
        ("ssm_path", "/a//b", "it has an empty level"),
        ("ssm_path", "/a/*", "it holds '*'"),
    ],
    ids=lambda each: each[:20],
)
def test_a_name_that_aws_cannot_hold_is_refused_at_its_line(project, kind, name, fault):
    ((line, message, fix),) = problems(project, f"A:\n  region: eu-west-1\n  {kind}: '{name}'")
    assert (line, message) == (8, f"A: {name!r} is not a parameter {'name' if kind == 'ssm' else 'path'}: {fault}")
    assert fix.startswith("write up to 15 levels of letters, digits and _ . -, each after one /")


@pytest.mark.parametrize(
    "source",
    [
        *(f"ssm: {name}" for name in ("a", "/a", "/a" * 15, "/A_b/.c-1", f"{ARN}/a", ARN + "/a" * 15)),
        "ssm: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-6.1-x86_64",
        "ssm: /aws/reference/secretsmanager-notes",
        *(f"ssm_path: {path}" for path in ("/", "/a", "/a/b/")),
    ],
)
def test_a_name_that_aws_can_hold_is_taken(project, source):
    load(write_manifest(project, f"A:\n  {source}"))


@given(st.lists(st.text("aZ9_.-", min_size=1, max_size=9), min_size=1, max_size=15), st.text("a/ :\n"))
def test_every_hierarchy_is_a_name_and_no_text_breaks_the_rule(levels, text):
    assert parameter_name_problem("ssm", "/" + "/".join(levels)) is None
    if parameter_name_problem("ssm", text) is None:
        assert text.strip("a/") == "" and "//" not in text and not text.endswith("/")


def test_an_override_is_refused_at_its_own_line(project):
    assert [line for line, _, _ in problems(project, "A:\n  ssm: /a\n  environments:\n    prod: a/b")] == [9]


def test_a_name_that_variables_spoil_fails_in_that_environment_alone_even_with_a_default(project, aws):
    aws.put("/app/blue/host", "one")
    environments = """
        version: 1
        environments:
          dev: {regions: [us-east-1], vars: {colour: ""}}
          prod: {regions: [us-east-1], vars: {colour: blue}}
        """
    write_manifest(project, "A:\n  default: x\n  ssm: /app/${colour}/host", environments=environments)
    assert project.external(env="prod")["A"] == "one"
    assert project.external(env="dev", expect=2).stderr.startswith(
        "error: params.yaml:8: A: '/app//host' is not a parameter name: it has an empty level\n"
    )


@pytest.mark.parametrize("secret", ["app/db", "app/${env}"])
def test_a_secret_by_way_of_parameter_store_is_refused_with_no_call(project, wire, secret):
    write_manifest(project, f"A: /aws/reference/secretsmanager/{secret}")
    secret = secret.replace("${env}", "dev")
    assert project.external(env="dev", expect=2).stderr == (
        f"error: params.yaml:6: A: '/aws/reference/secretsmanager/{secret}' is in Secrets Manager, "
        f"and Parameter Store gives it only decrypted\n  fix: use `secret: {secret}` in the manifest\n"
    )
    assert not wire.calls


def test_a_sensitive_name_with_the_account_in_it_stays_secret(project):
    manifest = load(write_manifest(project, "A:\n  ssm: /app/${account}/token\n  sensitive: true"))
    assert Secrecy(manifest).covers(Address("ssm", "/app/123456789012/token"))
