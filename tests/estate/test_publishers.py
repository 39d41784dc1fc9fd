"""Which stack or root sets a source's value."""

import json

import pytest

from bridge.cloudformation.parsing.template import Templates
from bridge.estate.estate import Codebase, Estate
from bridge.estate.publishers import Publishers
from bridge.lock import Lock
from bridge.manifest import Target, load
from bridge.model.address import Address, Entry
from bridge.model.consumer import Publisher

PROD, SHARED = "111111111111", "222222222222"
ONE_TARGET = "prod: {regions: [us-east-1]}"
STACK, ROOT = "stacks: {a: {template: a.yaml}}\n", "terraform: {r: {dir: r, state: r/terraform.tfstate}}\n"
PARAMETER = "Resources: {P: {Type: AWS::SSM::Parameter, Properties: {Name: /app/x, Value: x}}}\n"
OFF = "Conditions: {Off: !Equals [a, b]}\n"
SECRET_ARN = f"arn:aws:secretsmanager:us-east-1:{PROD}:secret:db"


@pytest.fixture
def publishers(project):
    def read(params, files, *, environments=ONE_TARGET, other_lock=None, **in_lock):
        for name, text in files.items():
            project.write(name, text)
        manifest = load(project.write("params.yaml", f"version: 1\nenvironments: {{{environments}}}\n{params}"))
        codebase = Codebase(manifest=manifest, templates=Templates(), command="lock")
        lock = Lock(account=PROD, region="us-east-1", **in_lock)
        return Publishers(Estate(codebase, Target("prod", "us-east-1"), lock), lambda target: other_lock)

    return read


def who(publishers, address):
    found = publishers.of(Address.parse(address))
    return found and str(found)


def secret(fields):
    return f"Resources: {{S: {{Type: AWS::SecretsManager::Secret, Properties: {{Name: db, {fields}}}}}}}\n"


def resource(kind, *lines, name="it"):
    return "\n".join([f'resource "aws_{kind}" "{name}" {{', *lines, "}\n"])


def parameter(*lines):
    return resource("ssm_parameter", 'name = "/app/x"', *lines)


def version(*lines, of="aws_secretsmanager_secret.it.id"):
    return resource("secretsmanager_secret_version", f"secret_id = {of}", *lines)


def ignoring(what):
    return f"lifecycle {{\nignore_changes = {what}\n}}"


def switched(is_placeholder):
    kept = resource("ssm_parameter", 'name = "/app/x"', 'value = "x"', f"count = {is_placeholder} ? 0 : 1", name="set")
    return kept + parameter('value = "x"', f"count = {is_placeholder} ? 1 : 0", ignoring("[value]"))


def provider(*lines):
    return "\n".join(['provider "aws" {', *lines, "}\n"])


def aliased(*lines):
    return provider('alias = "b"', *lines) + parameter('value = "x"', "provider = aws.b")


def role(account, name="deploy", more=""):
    return f'assume_role {{\nrole_arn = "arn:aws:iam::{account}:role/{name}"\n{more}\n}}'


DB, TEXT = resource("secretsmanager_secret", 'name = "db"'), 'secret_string = "x"'
TWO_SECRETS = resource("secretsmanager_secret", 'for_each = toset(["db", "api"])', "name = each.key")
OUTPUT = PARAMETER + "Outputs: {Url: {Value: x, Export: {Name: !Sub '${AWS::StackName}-url'}}}\n"


@pytest.mark.parametrize(
    ("template", "address", "is_published"),
    [
        (PARAMETER, "ssm:/app/x", True),
        (PARAMETER, "ssm:/app/y", False),
        (PARAMETER, "ssm:/app/x?version=3", False),
        (PARAMETER, "ssm:/app/x?label=stable", False),
        (PARAMETER, "ssm:/app/x?region=eu-west-1", False),
        (PARAMETER, "ssm:/app/x?profile=other", False),
        (PARAMETER, f"ssm:/app/x?role_arn=arn:aws:iam::{PROD}:role/r", True),
        (PARAMETER, f"ssm:/app/x?role_arn=arn:aws:iam::{SHARED}:role/r", False),
        (PARAMETER, f"ssm:arn:aws:ssm:us-east-1:{PROD}:parameter/app/x", True),
        (PARAMETER, f"ssm:arn:aws:ssm:us-east-1:{SHARED}:parameter/app/x", False),
        (PARAMETER.replace("/app/x", "!Sub '/app/${AWS::AccountId}'"), f"ssm:/app/{PROD}", True),
        (PARAMETER.replace("/app/x", "!Sub '/app/${Bucket}'"), "ssm:/app/x", False),
        (OFF + PARAMETER.replace("Type:", "Condition: Off, Type:"), "ssm:/app/x", False),
        ("Resources: {N: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: n.yaml}}}", "ssm:/app/x", True),
        (secret("SecretString: x"), "secret:db", True),
        (secret("SecretString: x"), "secret:db?stage=AWSPREVIOUS", False),
        (secret("SecretString: x"), f"secret:{SECRET_ARN}", True),
        (secret("SecretString: x"), f"secret:{SECRET_ARN}-AbCdEf", True),
        (secret("Description: x"), "secret:db", False),
        (secret("SecretString: ''"), "secret:db", False),
        (OFF + secret("SecretString: !If [Off, x, !Ref AWS::NoValue]"), "secret:db", False),
        (OUTPUT, "export:a-prod-url", True),
        (OUTPUT, "export:a-dev-url", False),
        (OUTPUT, "stack_output:a-prod.Url", True),
        (OUTPUT, "stack_output:a-prod.Uri", False),
        (OUTPUT, "stack_output:a-prod.Url?region=eu-west-1", False),
        (OFF + OUTPUT.replace("Url: {", "Url: {Condition: Off, "), "stack_output:a-prod.Url", False),
        ("Transform: AWS::Serverless-2016-10-31\n" + OUTPUT, "stack_output:a-prod.Uri", False),
        ("Transform: OurMacro\n" + OUTPUT, "stack_output:a-prod.Uri", True),
        (PARAMETER + "Outputs: {'Fn::Transform': {Name: AWS::Include}}", "stack_output:a-prod.Uri", True),
        ("Resources: [", "stack_output:a-prod.Uri", True),
    ],
)
def test_a_stack_publishes_what_it_sets(publishers, template, address, is_published):
    found = publishers(STACK, {"a.yaml": template, "n.yaml": PARAMETER})
    assert who(found, address) == ("stack a" if is_published else None)


@pytest.mark.parametrize(
    ("code", "address", "is_published"),
    [
        (parameter('value = "x"'), "ssm:/app/x", True),
        (parameter('value = "x"', "count = 0"), "ssm:/app/x", False),
        (parameter('value = "x"', ignoring("[tags]")), "ssm:/app/x", True),
        (parameter('value = "x"', ignoring("[tags, value]")), "ssm:/app/x", False),
        (parameter('value = "x"', ignoring('["value"]')), "ssm:/app/x", False),
        (parameter('value = "x"', ignoring("all")), "ssm:/app/x", False),
        (parameter('value = "x"', ignoring("[insecure_value]")), "ssm:/app/x", True),
        (parameter('insecure_value = "x"', ignoring("[insecure_value]")), "ssm:/app/x", False),
        (parameter("value = null", 'insecure_value = "x"', ignoring("[value]")), "ssm:/app/x", True),
        (parameter("value_wo = random_id.it.hex", "value_wo_version = 1"), "ssm:/app/x", True),
        (parameter('value_wo = "change me"', "value_wo_version = 1"), "ssm:/app/x", False),
        (switched("var.unknown"), "ssm:/app/x", False),
        (switched("true"), "ssm:/app/x", False),
        (switched("false"), "ssm:/app/x", True),
        (aliased('region = "us-east-1"'), "ssm:/app/x", True),
        (aliased("region = var.unknown"), "ssm:/app/x", False),
        (aliased(role(PROD, "${var.unknown}", 'external_id = "x"')), "ssm:/app/x", True),
        (aliased(role(SHARED)), "ssm:/app/x", False),
        (aliased(role("${var.unknown}")), "ssm:/app/x", False),
        (aliased(role("${var.unknown}"), f'allowed_account_ids = ["{PROD}"]'), "ssm:/app/x", True),
        (aliased('access_key = "x"'), "ssm:/app/x", False),
        (provider(role(PROD)) + parameter('value = "x"'), "ssm:/app/x", True),
        (provider(role("${var.unknown}")) + parameter('value = "x"'), "ssm:/app/x", True),
        (provider(role(SHARED)) + parameter('value = "x"'), "ssm:/app/x", False),
        (parameter("value_wo = random_id.it.hex", ignoring("[value_wo_version]")), "ssm:/app/x", False),
        (parameter('value = "x"', 'region = "eu-west-1"'), "ssm:/app/x", False),
        (parameter('value = "x"', 'region = "eu-west-1"'), "ssm:/app/x?region=eu-west-1", True),
        ('module "m" { source = "../m" }', "ssm:/app/x", True),
        (DB, "secret:db", False),
        (DB + version(TEXT), "secret:db", True),
        (DB + version(TEXT, "count = 0"), "secret:db", False),
        (DB + version(TEXT, ignoring("[secret_string]")), "secret:db", False),
        (DB + version(TEXT, 'version_stages = ["blue"]'), "secret:db", False),
        (DB + version(TEXT, 'version_stages = ["blue"]'), "secret:db?stage=blue", True),
        (DB + version(TEXT, of="try(aws_secretsmanager_secret.it.arn, null)"), "secret:db", True),
        (DB + version(TEXT, of='1 == 2 ? "api" : aws_secretsmanager_secret.it.id'), "secret:db", True),
        (DB + version(TEXT, of='var.unknown ? "api" : aws_secretsmanager_secret.it.id'), "secret:db", False),
        (version(TEXT, of='"db"'), "secret:db", True),
        ('module "m" { source = "../m" }\n', "secret:db", False),
        ('module "m" { source = "../m" }\n' + version(TEXT, of="module.m.arn"), "secret:db", True),
        (TWO_SECRETS + version(TEXT, of='aws_secretsmanager_secret.it["db"].id'), "secret:db", True),
        (TWO_SECRETS + version(TEXT, of='aws_secretsmanager_secret.it["db"].id'), "secret:api", False),
        (TWO_SECRETS + version(TEXT, of="aws_secretsmanager_secret.it[var.unknown].id"), "secret:db", False),
        (TWO_SECRETS + version(TEXT, "for_each = aws_secretsmanager_secret.it", of="each.value.id"), "secret:db", True),
        ('output "id" { value = 1 }', "terraform_output:id?root=r", True),
        ('output "id" { value = 1 }', "terraform_output:id?state=r/terraform.tfstate", True),
        ('output "id" { value = 1 }', "terraform_output:id?state=other.tfstate", False),
        ('module "m" { source = "acme/vpc/aws" }', "terraform_output:id?root=r", False),
        ("output {", "terraform_output:id?root=r", True),
        (resource("cloudformation_stack", 'name = "legacy"'), "stack_output:legacy.Url", True),
    ],
)
def test_a_root_publishes_what_it_sets(publishers, code, address, is_published):
    module = parameter('value = "x"') + DB + 'output "arn" { value = aws_secretsmanager_secret.it.arn }'
    found = publishers(ROOT, {"r/main.tf": code, "m/main.tf": module})
    assert who(found, address) == ("root r" if is_published else None)


@pytest.mark.parametrize(("ignored", "publisher"), [(["value"], None), ("all", None), (["tags"], "root r")])
def test_a_placeholder_in_json_syntax(publishers, ignored, publisher):
    body = {"name": "/app/x", "value": "x", "lifecycle": {"ignore_changes": ignored}}
    code = json.dumps({"resource": {"aws_ssm_parameter": {"it": body}}})
    assert who(publishers(ROOT, {"r/main.tf.json": code}), "ssm:/app/x") == publisher


@pytest.mark.parametrize(
    ("override", "publisher"), [("lifecycle {\nprevent_destroy = true\n}", None), (ignoring("[tags]"), "root r")]
)
def test_an_override_file_changes_only_the_lifecycle_arguments_that_it_has(publishers, override, publisher):
    code = parameter('value = "x"', ignoring("[value]"))
    found = publishers(ROOT, {"r/main.tf": code, "r/override.tf": resource("ssm_parameter", override)})
    assert who(found, "ssm:/app/x") == publisher


WITH_PREFIX = "Parameters: {Prefix: {Type: String, Default: /other}}\n" + PARAMETER.replace(
    "/app/x", "!Sub '${Prefix}/x'"
)
BY_VARIABLE = 'variable "prefix" { default = "other" }\n' + parameter('value = "x"').replace("app", "${var.prefix}")
BY_WORKSPACE = parameter('value = "x"').replace("app", "${terraform.workspace}")


@pytest.mark.parametrize(
    ("params", "files", "publisher"),
    [
        ("stacks: {a: {template: a.yaml, parameters: {Prefix: {value: /app}}}}", {"a.yaml": WITH_PREFIX}, "stack a"),
        ("terraform: {r: {dir: r}}", {"r/main.tf": BY_VARIABLE, "r/prod.tfvars": 'prefix = "app"'}, "root r"),
        ("terraform: {r: {dir: r, workspace: app}}", {"r/main.tf": BY_WORKSPACE}, "root r"),
    ],
)
def test_a_name_from_a_parameter_a_variable_or_a_workspace(publishers, params, files, publisher):
    found = publishers(params, files)
    assert (who(found, "ssm:/app/x"), who(found, "ssm:/other/x")) == (publisher, None)


def test_a_root_of_another_region_publishes_through_an_alias(publishers):
    environments = f"{ONE_TARGET}, edge: {{regions: [eu-west-1], account: '{PROD}'}}"
    roots, files = "terraform: {r: {dir: r, environments: [edge]}}", {"r/main.tf": aliased('region = "us-east-1"')}
    assert who(publishers(roots, files, environments=environments), "ssm:/app/x") == "root r in edge/eu-west-1"


def locked_x(**more):
    entries = {Address("ssm", "/app/x"): Entry(type="String", version="1", value="x")}
    return Lock(account=PROD, region="us-east-1", entries=entries, **more)


@pytest.mark.parametrize(
    ("code", "why"),
    [
        (BY_WORKSPACE, "its name /${...}/x is not all known"),
        (aliased("region = var.unknown"), "its region is not known"),
        (aliased(role("${var.unknown}")), "its provider's account is not known"),
        (aliased('profile = "ops"'), "its provider's account is not known"),
        (switched("var.unknown"), "it may be a placeholder"),
        (switched("true"), None),
        (aliased(role(SHARED)), None),
        (aliased('region = "eu-west-1"', role("${var.unknown}")), None),
        (BY_WORKSPACE.replace("/x", "/y"), None),
    ],
)
def test_a_locked_parameter_that_may_be_published_gets_a_warning(publishers, code, why):
    found = publishers(ROOT, {"r/main.tf": code})
    assert who(found, "ssm:/app/x") is None
    expected = [f"root r may set /app/x, but {why}, so the lock does not follow it"] if why else []
    assert [problem.message for problem in found.doubts(locked_x())] == expected
    assert found.doubts(locked_x(held=frozenset(locked_x().entries))) == []


@pytest.mark.parametrize(("account", "fixes"), [(PROD, ["give shared its `account`"]), (SHARED, [])])
def test_an_environment_that_only_its_lock_puts_in_this_account_gets_a_warning(publishers, account, fixes):
    found = publishers(
        "stacks: {a: {template: a.yaml, environments: [shared]}}",
        {"a.yaml": PARAMETER},
        environments=f"{ONE_TARGET}, shared: {{regions: [us-east-1], locked: true}}",
        other_lock=Lock(account=account, region="us-east-1"),
    )
    assert [problem.fix for problem in found.doubts(locked_x())] == fixes


def test_a_unit_with_remote_code_may_have_any_output(publishers):
    unit = 'terraform { source = "git::https://example.com/vpc.git" }'
    assert who(publishers(ROOT, {"r/terragrunt.hcl": unit}), "terraform_output:id?root=r") == "root r"


def test_a_secret_is_published_by_who_writes_its_value(publishers):
    found = publishers(STACK + ROOT, {"a.yaml": secret("Description: x"), "r/main.tf": version(TEXT, of='"db"')})
    assert who(found, "secret:db") == "root r"


def test_the_end_of_a_partial_arn_is_no_suffix(publishers):
    address = Address("secret", f"{SECRET_ARN}-backup")
    entries = {address: Entry(type="Secret", version="1", arn=f"{address.name}-AbCdEf")}
    assert publishers(STACK, {"a.yaml": secret("SecretString: x")}, entries=entries).of(address) is None


def test_of_two_makers_the_first_is_taken(publishers):
    stacks = "stacks: {b: {template: a.yaml}, a: {template: a.yaml}}\n"
    found = publishers(stacks + ROOT, {"a.yaml": PARAMETER, "r/main.tf": parameter('value = "x"')})
    assert who(found, "ssm:/app/x") == "stack b"


def test_a_root_stands_for_the_stack_that_it_deploys(publishers):
    call = 'module "a" {\nsource = "./parambridge/stack"\nenv = "prod"\nstack = "a"\n}\n'
    found = publishers(STACK + ROOT, {"a.yaml": OUTPUT, "r/main.tf": call})
    assert who(found, "export:a-prod-url") == who(found, "stack_output:a-prod.Url") == "root r"


@pytest.mark.parametrize(("code", "stays"), [("resource {", True), ("", False)])
def test_the_locks_publisher_stays_only_while_its_code_cannot_be_read(publishers, code, stays):
    recorded = {Address("ssm", "/app/x"): Publisher.parse("root r")}
    assert who(publishers(ROOT, {"r/main.tf": code}, publishers=recorded), "ssm:/app/x") == (
        "root r" if stays else None
    )


def test_the_parameters_under_a_path(publishers):
    names = ["/app/x", "/app/deep/y", "/apple/z", "/app/${aws_vpc.it.id}"]
    code = "".join(resource("ssm_parameter", f'name = "{n}"', 'value = "x"', name=f"p{i}") for i, n in enumerate(names))
    code += resource("ssm_parameter", 'name = "/app/todo"', 'value = "x"', ignoring("all"))
    found = publishers(STACK + ROOT, {"a.yaml": PARAMETER.replace("/x", "/a"), "r/main.tf": code})

    def under(path):
        return {child.name: str(publisher) for child, publisher in found.under(Address.parse(path)).items()}

    assert under("ssm_path:/app") == {"/app/a": "stack a", "/app/deep/y": "root r", "/app/x": "root r"}
    assert under("ssm_path:/app?recursive=false") == {"/app/a": "stack a", "/app/x": "root r"}
    assert under("ssm_path:/app?region=eu-west-1") == {}


@pytest.mark.parametrize(
    ("shared", "address", "is_published"),
    [
        ("", "ssm:/app/x", False),
        (f"account: '{PROD}'", "ssm:/app/x", True),
        (f"account: '{SHARED}'", "ssm:/app/x", False),
        (f"account: '{SHARED}'", f"ssm:/app/x?role_arn=arn:aws:iam::{SHARED}:role/r", True),
        (f"role_arn: 'arn:aws:iam::{SHARED}:role/deploy'", f"ssm:arn:aws:ssm:us-east-1:{SHARED}:parameter/app/x", True),
        ("profile: ops", "ssm:/app/x?profile=ops", True),
        ("profile: ops", "ssm:/app/x", False),
        (f"account: '{PROD}'", "stack_output:a-shared.Url", True),
        (f"account: '{PROD}'", "stack_output:a-shared.Uri", False),
    ],
)
def test_another_environment_publishes_only_in_a_known_account(publishers, shared, address, is_published):
    environments = f"{ONE_TARGET}, shared: {{regions: [us-east-1], {shared}}}"
    found = publishers(
        "stacks: {a: {template: a.yaml, environments: [shared]}}", {"a.yaml": OUTPUT}, environments=environments
    )
    assert who(found, address) == ("stack a in shared/us-east-1" if is_published else None)


def test_another_region_publishes(publishers):
    found = publishers(STACK, {"a.yaml": OUTPUT}, environments="prod: {regions: [us-east-1, eu-west-1]}")
    assert who(found, "export:a-prod-url") == "stack a"
    assert who(found, "export:a-prod-url?region=eu-west-1") == "stack a in prod/eu-west-1"


def test_another_region_that_has_no_lock_yet_is_in_the_same_account(publishers):
    template = PARAMETER.replace("/app/x", "!Sub '/app/${AWS::AccountId}'")
    found = publishers(STACK, {"a.yaml": template}, environments="prod: {regions: [us-east-1, eu-west-1]}")
    assert who(found, f"ssm:/app/{PROD}?region=eu-west-1") == "stack a in prod/eu-west-1"


def test_a_state_in_s3_is_the_same_from_any_account(publishers):
    roots = "terraform: {r: {dir: r, state: 's3://states/${env}', environments: [shared]}}"
    environments = f"{ONE_TARGET}, shared: {{regions: [eu-west-1]}}"
    found = publishers(roots, {"r/main.tf": 'output "id" { value = 1 }'}, environments=environments)
    assert who(found, "terraform_output:id?state=s3://states/shared") == "root r in shared/eu-west-1"


def test_a_template_that_makes_nothing_of_the_kind_is_not_parsed(publishers, monkeypatch):
    found = publishers(STACK, {"a.yaml": secret("SecretString: x")})
    monkeypatch.delattr(Templates, "read")
    assert who(found, "ssm:/app/x") is None
