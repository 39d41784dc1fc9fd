"""What `init` takes for a credential, and that its text reaches neither the manifest nor a report."""

import json

import pytest

from bridge.adoption.verify.comparisons import Agreement
from bridge.commands.init import verify

LOOKUP = 'data "aws_ssm_parameter" "x" { name = "/a/x" }\n'
X = "data.aws_ssm_parameter.x.value"
STATE = 'data "terraform_remote_state" "n" {\nbackend = "local"\nconfig = { path = "n.tfstate" }\n}\n'
PATH = 'data "aws_ssm_parameters_by_path" "all" { path = "/a" }\n'
VALUES = "data.aws_ssm_parameters_by_path.all.values"


def resource(arguments):
    return f'resource "aws_db_instance" "db" {{\n{arguments}\n}}\n'


def call(arguments):
    return f'module "m" {{\nsource = "./m"\n{arguments}\n}}\n'


def sensitive(made):
    return [key for key, each in made.manifest.keys["dev"].items() if getattr(each.spec, "sensitive", None)]


@pytest.mark.parametrize(
    ("code", "child", "reason"),
    [
        (resource(f"password = {X}"), "", "it feeds password"),
        (resource(f'password = "${{trimspace({X})}}"'), "", "it feeds password"),
        (resource(f"environment {{\nvariables = {{ API_KEY = {X} }}\n}}"), "", "it feeds API_KEY"),
        (resource(f'a = jsonencode([{{ name = "DB_PASS", value = {X} }}])'), "", "it feeds DB_PASS"),
        (
            f"locals {{\na = {X}\nb = {{ c = local.a }}\n}}\n" + resource("password = local.b.c"),
            "",
            "it feeds password",
        ),
        (f'output "auth_token" {{ value = {X} }}', "", "it feeds auth_token"),
        (call(f"a = {X}"), 'variable "a" { sensitive = true }', "it feeds a, whose value is hidden"),
        (call(f"a = {X}"), 'variable "a" {}\n' + resource("password = var.a"), "it feeds password"),
        (
            call(f"count = 1\na = {X}") + resource("password = module.m[0].b"),
            'variable "a" {}\noutput "b" { value = var.a }',
            "it feeds password",
        ),
        (call(f"a = {X}"), 'variable "a" { ephemeral = true }', "it feeds a, whose value is hidden"),
        (
            f'resource "aws_ssm_parameter" "a" {{\ntype = "SecureString"\nvalue = {X}\n}}',
            "",
            "it feeds value, whose value is hidden",
        ),
        (resource(f"username = {X}"), "", None),
        (resource(f'password = {X} == "old" ? var.a : var.b'), "", None),
        (resource("password = data.aws_ssm_parameter.x.arn"), "", None),
        (f'locals {{ b = {{ c = {X}, d = "" }} }}\n' + resource("password = local.b.d"), "", None),
        (f"locals {{\na = [{X}, local.b]\nb = local.a\n}}", "", None),
        (f'output "a" {{\nvalue = {X}\nsensitive = true\n}}', "", None),  # the provider asks this of every parameter
    ],
)
def test_a_look_up_is_sensitive_by_what_it_feeds(init, code, child, reason):
    made = init({"main.tf": LOOKUP + code, "m/main.tf": child})
    assert sensitive(made) == ["X"] * bool(reason)
    root = next(each for each in made.adoption.roots if each.keys)
    assert (len(root.pins), len(root.deletions)) == ((1, 0) if reason else (0, 1))
    if reason:
        assert f"    sensitive: true  # it may be a credential: {reason}." in made.text
        assert [row.new for row in root.replacements] == [None]


def test_only_the_instance_that_is_a_credential_is_sensitive(init):
    lookup = 'data "aws_ssm_parameter" "db" {\nfor_each = toset(["host", "login", "token"])\nname = "/${each.key}"\n}\n'
    uses = 'host = data.aws_ssm_parameter.db["host"].value\npassword = data.aws_ssm_parameter.db["login"].value'
    made = init({"main.tf": lookup + resource(uses)})
    assert sensitive(made) == ["DbLogin", "DbToken"]
    assert [row.new for row in made.adoption.roots[0].replacements] == ['module.params.values["DbHost"]', None]


def test_an_output_that_may_be_a_credential_gets_no_key(init):
    outputs = "data.terraform_remote_state.n.outputs"
    made = init({"main.tf": STATE + resource(f"a = {outputs}.host\nb = {outputs}.api_key\npassword = {outputs}.login")})
    assert list(made.keys("dev")) == ["Host"]
    [root] = made.adoption.roots
    assert ([bool(row.new) for row in root.replacements], root.deletions) == ([True, False, False], [])


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (STATE + resource("password = data.terraform_remote_state.n.outputs.a"), "it feeds password"),
        (PATH + resource(f"password = {VALUES}[0]"), "it feeds password"),
        (PATH.replace("/a", "/a/secrets") + resource(f"a = {VALUES}"), "the path /a/secrets says so"),
        (PATH + LOOKUP + resource(f"a = {VALUES}\npassword = {X}"), "/a/x is below its path"),
    ],
)
def test_what_cannot_be_marked_is_not_converted(init, code, reason):
    [left] = init({"main.tf": code}).left
    assert left.endswith(f"is not converted: it may read a credential: {reason}")


def template(**parameters):
    declared = {name: {"Type": "String", **fields} for name, fields in parameters.items()}
    return json.dumps({"Parameters": declared, "Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}})


COPIED = {"DbPassword": "planted", "Url": "postgres://app:planted@db/x", "Size": "large"}


@pytest.mark.parametrize(
    "files",
    [
        {"app-dev.json": json.dumps([f"{name}={text}" for name, text in (COPIED | {"Old": "x"}).items()])},
        {
            "config/config.yaml": "project_code: shop\nregion: us-east-1\n",
            "config/dev/app.yaml": json.dumps({"template_path": "app.json", "parameters": COPIED}),
        },
    ],
    ids=["parameter file", "Sceptre"],
)
def test_no_text_that_may_be_a_credential_is_copied(init, files):
    made = init(files | {"app.json": template(DbPassword={}, Url={}, Size={})})
    assert "large" in made.text and "planted" not in repr(made.adoption)
    assert sum("may be a credential" in each for each in made.left) == 2


def test_verify_compares_it_and_does_not_show_it(init, project):
    files = {"app-dev.json": json.dumps(COPIED), "app.json": template(DbPassword={}, Url={}, Size={})}
    changed = "    parameters: {DbPassword: {value: planted2}, Size: {value: 'http://a:planted@b'}}\n"
    project.write("params.yaml", init(files).text + changed)
    found = verify(project.folder)
    assert {each.name: each.outcome for each in found} == {
        "DbPassword": Agreement.DIFFERS,
        "Url": Agreement.SAME,
        "Size": Agreement.DIFFERS,
    }
    assert "planted" not in repr(found)


@pytest.mark.parametrize("line", ['password = "planted', "password = a planted", "a planted"])
def test_a_broken_variables_file_is_not_quoted(init, line):
    made = init({"main.tf": 'variable "password" {}\n' + LOOKUP + resource(f"a = {X}"), "dev.tfvars": line + "\n"})
    assert made.left and "planted" not in repr(made.adoption)


def test_what_it_writes_locks_and_generates_without_the_text(project, aws):
    typed = "AWS::SSM::Parameter::Value<{}>".format
    for name in ("/a/x", "/a/DB_PASSWORD", "/a/api_token"):
        aws.put(name, "planted")
    parameters = {"A": {"Type": typed("String"), "Default": "/a/DB_PASSWORD"}}
    parameters["B"] = {"Type": typed("List<String>"), "Default": "/a/api_token"}
    project.write("app.json", template(**parameters))
    project.write("db/main.tf", LOOKUP + resource(f"password = {X}"))
    project.run("init", "--env", "prod")
    printed = [project.run(command, "--all") for command in ("lock", "generate-params")]
    assert project.parameters("app", "prod")["A"] == "{{resolve:ssm:/a/DB_PASSWORD:1}}"
    assert project.external(env="prod", root="db")["X.version"] == "1"
    assert "planted" not in repr([printed, project.files()])
