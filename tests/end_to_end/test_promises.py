"""It never writes, never decrypts and never keeps a secret; and it needs just the permissions that it documents."""

import json
import re

import pytest

from bridge.aws.client import ACTIONS, Aws, Connection
from bridge.manifest.specs import SPECS
from bridge.sources.fetchers import _fetchers
from tests.support.deploying import deploy_stack
from tests.support.environment import REPOSITORY
from tests.support.manifests import write_manifest, write_template
from tests.support.terraform import MODULES, Terraform

MARK = "marked-secret"
PERMISSIONS = (REPOSITORY / "docs/reference/iam.md").read_text().partition("## Permissions")[2]
IAM_ROWS = {
    match[1]: set(re.findall(r"`([a-z0-9]+:[A-Za-z]+)`", match[2]))
    for match in re.finditer(r"(?m)^\| `([a-z_]+)[^|]*\|(.*)\|$", PERMISSIONS)
}
SOURCES = {
    "ssm": "{ssm: /a}",
    "ssm_path": "{ssm_path: /a}",
    "secret": "{secret: a}",
    "stack_output": "{stack_output: a.B}",
    "export": "{export: a}",
    "terraform_output": "{terraform_output: a, state: 's3://bucket/a'}",
    "lambda_layer": "{lambda_layer: a}",
    "ami": "{ami: a, owners: [self]}",
}


def made(wire):
    return {f"{call.service}:{call.action}" for call in wire.calls} - {"sts:GetCallerIdentity"}


def test_a_planted_secret_reaches_no_file_no_output_and_no_state(project, aws, wire):
    def plant(number):
        aws.put("/app/secure", f"{MARK}-{number}", type="SecureString")
        aws.put("/app/plain", f"{MARK}-{number}")
        aws.label("/app/plain", number, "stable")
        aws.put_secret("app/db", json.dumps({"pw": f"{MARK}-{number}"}))

    plant(1)
    write_manifest(
        project,
        """
        Secure: /app/secure
        Marked: {ssm: /app/plain, sensitive: true}
        Unmarked: /app/plain
        Labelled: {ssm: /app/plain, label: stable}
        All: {ssm_path: /app}
        Db: {secret: app/db, key: pw}
        """,
        "stacks:\n  app: {template: app.yaml}\nterraform:\n  net: {dir: net, state: net/terraform.tfstate}",
    )
    typed = "Typed: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /app/plain}"
    write_template(project, "app.yaml", "Secure", "Unmarked", "Labelled", "AllPlain", "Db", typed)
    project.write(
        "net/main.tf",
        f"""
        variable "unmarked_ref" {{ default = "" }}
        variable "secure_ref" {{ default = "" }}
        module "params" {{
          source = "{MODULES / "parameters"}"
          env    = "prod"
        }}
        output "all" {{ value = module.params }}
        """,
    )
    said = [project.run("lock", "--all"), project.run("generate-params", "--all")]
    deploy_stack(aws, project, "app", "prod")
    said.append(Terraform(project.folder / "net").init().apply())
    plant(2)
    for report in ("text", "json", "markdown"):
        said.append(project.run("update", "--all", "--dry-run", "--format", report))
        said.append(project.run("status", "*", "--all", "--format", report, expect=1))
        said.append(project.run("history", "*", "--all", "--format", report))
    said.append(project.run("update", "--env", "prod", "--values"))
    said.append(project.run("diff", "--env", "dev", "--env", "prod", "--values", "--format", "json", expect=1))
    for command in ("update --all", "tfvars --all", "lint", "init --stdout", "userdata diff --stack app --env prod"):
        said.append(project.run(*command.split()))
    said.append(project.run("generate-params", "--env", "dev", "--stdout", "-v", expect=None))
    said.append(project.run("external", stdin='{"env": "dev"}'))

    assert "{{resolve:ssm:/app/plain:2}}" in said[-1].stdout
    assert [result for result in said if MARK in result.stdout + result.stderr] == []
    kept = {name: data for name, data in project.files().items() if "/.terraform/" not in name}
    assert "net/terraform.tfstate" in kept
    assert [name for name, data in kept.items() if MARK.encode() in data] == []
    assert all(re.fullmatch(r"\w+:(Get|Describe|List)\w+", action) for action in made(wire))
    assert "secretsmanager:GetSecretValue" not in made(wire)
    assert not any(call.body.get("WithDecryption") for call in wire.calls)


def test_marking_a_name_sensitive_anywhere_hides_it_at_once_and_scrubs_the_lock(project, aws):
    aws.put("/shared/hook", MARK)
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Hook }}\n")
    write_manifest(project, "Hook: /shared/hook\nBoot: {user_data: boot.sh}")
    project.run("lock", "--env", "prod")
    assert project.read("locks/prod.us-east-1.json").count(MARK) == 2
    project.write("boot.sh", "#!/bin/sh\necho nothing\n")
    marked = "Hidden: {environments: {dev: {ssm_path: /shared, sensitive: true}}}"
    write_manifest(project, f"Hook: /shared/hook\nBoot: {{user_data: boot.sh}}\n{marked}")
    assert "Hook" not in project.external(env="prod", keys="Hook")
    project.run("lock", "--env", "prod", "--check", expect=1)
    result = project.run("lock", "--env", "prod", "--format", "json")
    assert MARK not in result.stdout + result.stderr + project.read("locks/prod.us-east-1.json")


@pytest.mark.parametrize(
    ("action", "arguments"),
    [("ssm:PutParameter", {}), ("secretsmanager:GetSecretValue", {}), ("ssm:GetParameters", {"WithDecryption": True})],
)
def test_a_writing_or_decrypting_call_cannot_be_made(wire, action, arguments):
    with pytest.raises(PermissionError):
        Aws().call(Connection("us-east-1"), action, resource="x", **arguments)
    assert wire.calls == []


@pytest.mark.parametrize("kind", sorted(SPECS.keys() - {"value", "user_data"}))
def test_each_source_makes_the_calls_that_its_row_lists(project, aws, wire, kind):
    assert kind in _fetchers(), "no function in bridge/sources is marked with @fetches for this kind"
    assert kind in SOURCES, "add a sample entry of this kind to SOURCES"
    aws.put_secret("a", "x")
    write_manifest(project, f"K: {SOURCES[kind]}")
    project.run("lock", "--env", "prod", expect=None)
    assert made(wire) == IAM_ROWS[kind]


def test_status_and_decode_make_the_calls_that_their_rows_list(project, aws, wire):
    aws.put("/a", "1")
    pinned = "Resources:\n  T: {Type: AWS::SNS::Topic, Properties: {DisplayName: '{{resolve:ssm:/a}}'}}\n"
    project.write("child.yaml", pinned)
    project.write(
        "app.yaml", pinned + "  C: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml}}\n"
    )
    write_manifest(project, "", "stacks:\n  app: {template: app.yaml}")
    aws.client("s3").create_bucket(Bucket="templates")
    aws.client("s3").put_object(Bucket="templates", Key="old", Body="Resources: {T: {Type: 'AWS::SNS::Topic'}}")
    url = "https://templates.s3.amazonaws.com/old"
    old = f"  Old: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: '{url}'}}}}\n"
    aws.client("cloudformation").create_stack(StackName="app-dev", TemplateBody=pinned + old)
    assert "the nested stack C is not deployed" in project.run("status", "--env", "dev", expect=1).stdout
    assert made(wire) == IAM_ROWS["status"] | IAM_ROWS["ssm"]
    wire.calls.clear()
    project.run("userdata", "decode", "--instance", "i-0123456789abcdef0", expect=2)
    project.run("userdata", "decode", "--launch-template", "absent", expect=2)
    assert made(wire) == IAM_ROWS["userdata"]


def test_history_and_values_make_the_calls_that_their_rows_list(project, aws, wire):
    aws.put("/a", "1")
    aws.put_secret("a", "x")
    write_manifest(project, "A: /a\nB: {secret: a}\nC: {lambda_layer: a}")
    project.run("history", "*", "--env", "dev")
    assert made(wire) == IAM_ROWS["history"] | IAM_ROWS["ssm"] | IAM_ROWS["secret"]
    write_manifest(project, "A: /a")
    project.run("lock", "--env", "dev")
    aws.put("/a", "2")
    project.run("lock", "--env", "prod")
    wire.calls.clear()
    project.run("diff", "--env", "dev", "--env", "prod", "--values", expect=1)
    assert made(wire) == IAM_ROWS["diff"]


def test_the_table_lists_every_call_and_no_more():
    assert set().union(*IAM_ROWS.values()) == ACTIONS - {"sts:GetCallerIdentity"}
