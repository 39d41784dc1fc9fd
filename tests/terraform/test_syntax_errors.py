"""A syntax error that is met only when its expression is read hides nothing, and changes no value in silence."""

import pytest

from tests.estate.conftest import HEAD

LOOKUP = 'data "aws_ssm_parameter" "x" { name = "/a/x" }\n'
X = "data.aws_ssm_parameter.x.value"


def drafted(project, files):
    for name, text in files.items():
        project.write(name, text)
    project.run("init", "--env", "prod", "--region", "us-east-1")
    return (project.folder / "params.yaml").read_text()


@pytest.mark.parametrize(
    ("arguments", "fed"),
    [
        (f"password = {X} +", "password"),
        ("password = local.a +", "password"),
        (f"variables = {{ API_KEY = {X},, }}", "API_KEY"),
        (f"username = {X} +", None),
    ],
)
def test_a_look_up_that_feeds_a_credential_stays_one(project, arguments, fed):
    code = LOOKUP + f'locals {{ a = {X} }}\nresource "aws_db_instance" "db" {{\n{arguments}\n}}\n'
    manifest = drafted(project, {"main.tf": code})
    assert "/a/x" in manifest
    assert (f"it may be a credential: it feeds {fed}." in manifest) if fed else ("sensitive" not in manifest)


def test_a_call_whose_providers_cannot_be_parsed_does_not_get_the_default_one(project):
    root = """
        provider "aws" { region = "us-east-1" }
        provider "aws" {
          alias  = "eu"
          region = "eu-west-1"
        }
        data "aws_ssm_parameter" "own" { name = "/own" }
        module "m" {
          source    = "./m"
          providers = { aws = aws.eu,, }
        }
        """
    manifest = drafted(project, {"main.tf": root, "m/main.tf": LOOKUP})
    assert ("/own" in manifest, "/a/x" in manifest) == (True, False)


def test_a_units_code_with_an_override_file_is_still_read(project):
    project.write("params.yaml", HEAD + "terraform: {a: {dir: a, keys: []}}")
    project.write("a/terragrunt.hcl", 'terraform { source = "../code" }')
    project.write("code/main.tf", LOOKUP + 'resource "a" "b" {\n  c = 1 + * 2\n}\n')
    project.write("code/override.tf", 'provider "aws" { region = "us-east-1" }')
    (target,) = project.run("uses", "--env", "prod", "--format", "json").json["targets"]
    assert [value["address"] for value in target["values"]] == ["ssm:/a/x"]
