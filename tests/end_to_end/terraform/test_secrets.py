"""Secrets that follow the lock into write-only arguments, and reach no file."""

import json
import re
import shutil
import zipfile

import pytest

from tests.support.terraform import AWS_PROVIDER, MODULES, Terraform

MANIFEST = """
    version: 1
    environments:
      prod: {regions: [us-east-1], locked: true}
    parameters:
      DbPassword: {secret: shop/db, key: password}
      Token: /token
    terraform:
      app: {dir: ., snapshot: prod.json}
    """
TOKEN = """
module "token" {
  source = "./modules/secret"
  secret = module.params.secrets["Token"]
}

resource "aws_ssm_parameter" "copy" {
  name             = "/copy"
  type             = "SecureString"
  value_wo         = module.token.value
  value_wo_version = module.params.wo_versions["Token"]
}
"""


def planted_in(project):
    """The files that hold a planted value. A plan is an archive."""
    files = {name: data for name, data in project.files().items() if not name.startswith(".terraform/")}
    with zipfile.ZipFile(project.folder / "plan") as plan:
        files |= {f"plan/{name}": plan.read(name) for name in plan.namelist()}
    assert {"terraform.tfstate", "prod.json", "locks/prod.us-east-1.json", "plan/tfplan"} <= files.keys()
    return [name for name, data in files.items() if b"planted" in data]


def changes(terraform):
    messages = map(json.loads, terraform.plan("-out=plan", "-json").stdout.splitlines())
    planned = (message["change"] for message in messages if message["type"] == "planned_change")
    return {change["resource"]["addr"]: [change["action"]] for change in planned}


@pytest.fixture
def root(project, aws):
    aws.put_secret("shop/db", '{"password": "planted-one"}')
    aws.put("/token", "planted-token", type="SecureString")
    project.write("params.yaml", MANIFEST)
    shutil.copytree(MODULES, project.folder / "modules", ignore=shutil.ignore_patterns("tests"))
    project.run("lock", "--env", "prod")
    return project


@pytest.mark.long
def test_a_password_follows_the_lock(root, aws, wire):
    example = re.search(r"(?s)```hcl\n(.*?)```", (MODULES / "secret/README.md").read_text())[1]
    root.write("main.tf", AWS_PROVIDER + example)
    aws.put_secret("shop/db", '{"password": "planted-two"}')
    terraform = Terraform(root.folder).init()
    assert "parambridge update DbPassword --env prod --hold" in terraform.plan(expect=1).stderr
    root.run("update", "DbPassword", "--env", "prod", "--hold")
    terraform.apply()
    assert [call.body["MasterUserPassword"] for call in wire.named("CreateDBInstance")] == ["planted-one"]
    assert changes(terraform) == {}
    root.run("update", "DbPassword", "--env", "prod")
    assert changes(terraform) == {"aws_db_instance.shop": ["update"]}
    assert planted_in(root) == []


@pytest.mark.parametrize("program", ["terraform", "tofu"])
@pytest.mark.long
def test_a_secure_string_that_moved_fails_the_plan_until_update(root, aws, program):
    def copied():
        return aws.client("ssm").get_parameter(Name="/copy", WithDecryption=True)["Parameter"]["Value"]

    root.write(
        "main.tf", f'{AWS_PROVIDER}module "params" {{\n  source = "./modules/snapshot"\n  file = "prod.json"\n}}{TOKEN}'
    )
    terraform = Terraform(root.folder, program).init()
    terraform.apply()
    assert copied() == "planted-token"
    aws.put("/token", "planted-again", type="SecureString")
    refused = " ".join(terraform.plan(expect=1).stderr.split())
    assert (
        "The lock holds version 1 of" in refused and "Run `parambridge update`" in refused and "planted" not in refused
    )
    root.run("update", "--env", "prod")
    assert changes(terraform)["aws_ssm_parameter.copy"] == ["update"]
    terraform.apply("plan")
    assert (copied(), planted_in(root)) == ("planted-again", [])


def test_a_secret_that_starts_to_rotate_has_no_version_for_a_plan(root, aws):
    aws.client("secretsmanager").rotate_secret(
        SecretId="shop/db", RotationRules={"AutomaticallyAfterDays": 30}, RotateImmediately=False
    )
    assert root.run("update", "--env", "prod").stderr == ""
    module = 'module "params" {\n  source = "./modules/parameters"\n  env = "prod"\n}\n'
    root.write("main.tf", module + 'output "version" {\n  value = module.params.versions["DbPassword"]\n}\n')
    failed = Terraform(root.folder).init().plan(expect=1)
    assert "Invalid index" in " ".join((failed.stdout + failed.stderr).split())


def test_a_json_key_may_hold_a_number_and_must_be_there(root, aws):
    aws.put_secret("shop/db", '{"password": 1234, "other": "planted"}')
    root.run("update", "--env", "prod")
    module = 'module "params" {\n  source = "./modules/snapshot"\n  file = "prod.json"\n}'
    root.write("main.tf", AWS_PROVIDER + module + TOKEN.replace("Token", "DbPassword"))
    terraform = Terraform(root.folder).init()
    terraform.apply()
    assert aws.client("ssm").get_parameter(Name="/copy", WithDecryption=True)["Parameter"]["Value"] == "1234"
    root.replace("params.yaml", "key: password", "key: pasword")
    root.run("lock", "--env", "prod")
    refused = " ".join(terraform.plan(expect=1).stderr.split())
    assert "is not a JSON object with a text under this `key`" in refused and "planted" not in refused
