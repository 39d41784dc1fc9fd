"""Terraform code in, keys out."""

import json

import pytest

ENV = 'variable "environment" {}\n'
HOST = 'data "aws_ssm_parameter" "host" {\n  name = "/app/${var.environment}/host"\n}\n'
BOTH = ["dev", "prod"]


def data(type, body, name="x"):
    return f'data "{type}" "{name}" {{\n{body}\n}}\n'


def parameter(expression, name="x"):
    return data("aws_ssm_parameter", f"name = {expression}", name)


def output(*expressions):
    return 'output "o" {\n  value = [' + ", ".join(expressions) + "]\n}\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("main.tf", ENV + HOST),
        ("main.tf", "\ufeff" + ENV + HOST),
        ("main.tf", (ENV + HOST).replace("\n", "\r\n")),
        ("main.tf", (ENV + HOST).rstrip()),
        ("main.tf", ENV + 'locals {\r\n  a = <<-EOT\r\n    } "${var.environment}\r\n  EOT\r\n}\r\n' + HOST),
        ("my infra (é)/main.tofu", ENV + HOST),
        (
            "main.tf.json",
            json.dumps(
                {
                    "variable": {"environment": {}},
                    "data": [{"aws_ssm_parameter": {"host": {"//": "why", "name": "/app/${var.environment}/host"}}}],
                },
                indent="\t",
            ),
        ),
    ],
    ids=["clean", "BOM", "CRLF", "no last newline", "heredoc", "tofu", "JSON"],
)
def test_a_file_as_people_save_it(init, name, content):
    made = init({name: content.encode()}, ["prod"])
    assert "\n  Host: /app/${env}/host\n" in made.text
    assert made.left == []


def test_one_file_that_does_not_parse_leaves_the_other_nine(init):
    files = {f"f{number}.tf": parameter(f'"/p{number}"', f"p{number}") for number in range(9)}
    made = init(files | {"broken.tf": "locals {\n  a = 1\n  b = = data.aws_ssm_parameter.p0.value\n}\n"})
    assert made.keys("dev") == {f"P{number}": f"ssm:/p{number}" for number in range(9)}
    assert made.left == ["broken.tf:3: cannot parse this as HCL: unexpected text"]


@pytest.mark.parametrize(
    ("code", "address"),
    [
        (parameter('"/a:3"'), "ssm:/a?version=3"),
        (parameter('"/a:stable"'), "ssm:/a?label=stable"),
        (
            parameter('"arn:aws:ssm:us-east-1:123456789012:parameter/a"'),
            "ssm:arn:aws:ssm:us-east-1:123456789012:parameter/a",
        ),
        (parameter('"/${data.aws_region.r.name}/a"') + data("aws_region", "", "r"), "ssm:/us-east-1/a"),
        (
            parameter('"/${data.aws_caller_identity.c.account_id}"') + data("aws_caller_identity", "", "c"),
            "ssm:/ACCOUNT",
        ),
        (data("aws_ssm_parameter", 'name = "/a"\nregion = "eu-west-1"'), "ssm:/a?region=eu-west-1"),
        (data("aws_ssm_parameter", 'name = "/a"\ncount = var.environment != "" ? 1 : 0'), "ssm:/a"),
        (data("aws_ssm_parameters_by_path", 'path = "/a/${var.environment}/"'), "ssm_path:/a/prod?recursive=false"),
        (data("aws_ssm_parameters_by_path", 'path = "/a"\nrecursive = true'), "ssm_path:/a"),
        (data("aws_secretsmanager_secret_version", 'secret_id = "a"\nversion_stage = "OLD"'), "secret:a?stage=OLD"),
        (
            data("aws_secretsmanager_secret", 'name = "a/${var.environment}"')
            + "locals { id = data.aws_secretsmanager_secret.x.id }\n"
            + data("aws_secretsmanager_secret_version", "secret_id = local.id"),
            "secret:a/prod",
        ),
        (data("aws_cloudformation_export", 'name = "${var.environment}:Id"'), "export:prod:Id"),
        (
            data("aws_cloudformation_stack", 'name = "net"') + output('data.aws_cloudformation_stack.x.outputs["X"]'),
            "stack_output:net.X",
        ),
        (
            data("aws_ami", 'owners = ["self", "099720109477"]\nfilter {\nname = "name"\nvalues = ["base-*"]\n}'),
            "ami:base-*?owners=099720109477,self",
        ),
        (
            data("terraform_remote_state", 'backend = "local"\nconfig = { path = "${path.module}/../net/s.tfstate" }')
            + output("data.terraform_remote_state.x.outputs.x"),
            "terraform_output:x?state=net/s.tfstate",
        ),
        (
            data(
                "terraform_remote_state",
                'backend = "s3"\nworkspace = var.environment\n'
                'config = { bucket = "b", key = "k", region = "us-east-1" }',
            )
            + output("data.terraform_remote_state.x.outputs.x"),
            "terraform_output:x?state=s3://b/env:/prod/k",
        ),
    ],
)
def test_each_kind_of_data_source(init, code, address):
    made = init({"app/main.tf": ENV + code}, ["prod"])
    assert (made.keys("prod"), made.left) == ({"X": address}, [])


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (
            data("aws_ssm_parameter", "for_each = toset([])\nname = each.key"),
            "count or for_each gives it no instance in any environment",
        ),
        (
            data("aws_ssm_parameter", 'count = length(aws_vpc.v.id)\nname = "/a"'),
            "it depends on aws_vpc.v.id, which only a plan or an apply knows",
        ),
        (
            data("aws_ssm_parameter", 'depends_on = [module.m]\nname = "/a"') + 'module "m" { source = "a/b/c" }',
            "it waits for depends_on, and module.m may write its source",
        ),
        (parameter("aws_s3_bucket.b.id"), "it depends on aws_s3_bucket.b.id, which only a plan or an apply knows"),
        (parameter('md5("a")'), "it is computed with md5()"),
        (parameter('try(md5("a"), "/b")'), "it is computed with md5()"),
        (parameter('"/${uuid()}"'), "it is computed with uuid()"),
        (parameter('{ dev = "/a" }[var.environment]'), 'in prod, { dev = "/a" }[var.environment] has no value'),
        (parameter("var.v") + 'variable "v" {}', "var.v has no value in the files"),
        (parameter("var.v") + 'variable "v" {\ndefault = "hunter2"\nsensitive = true\n}', "var.v is sensitive"),
        (parameter("local.a") + "locals {\na = local.b\nb = local.a\n}", "a depends on itself"),
        (parameter("local.gone"), "local.gone is declared in no file that could be read"),
        (
            data("aws_secretsmanager_secret", "name = data.aws_secretsmanager_secret.x.name"),
            "it depends on itself, or on too long a chain of values",
        ),
        (
            data("aws_secretsmanager_secret_version", 'secret_id = "a"\nversion_id = "1"'),
            "the manifest has nothing like its version_id",
        ),
        (
            data("aws_ami", 'owners = ["self"]\nfilter {\nname = "architecture"\nvalues = ["arm64"]\n}'),
            "an ami entry takes one name pattern, owners, and each filter once",
        ),
        (
            data("terraform_remote_state", 'backend = "gcs"'),
            "its backend is gcs, and only s3 and local states can be read",
        ),
        (data("aws_cloudformation_stack", 'name = "a"'), "nothing reads its outputs"),
        (
            data("aws_ssm_parameter", 'provider = aws.far\nname = "/a"')
            + 'provider "aws" {\nalias = "far"\nregion = aws_iam_role.r.arn\n}',
            "the region of its provider is unclear: it depends on aws_iam_role.r.arn,"
            " which only a plan or an apply knows",
        ),
    ],
)
def test_what_is_not_certain_is_listed_and_not_guessed(init, code, reason):
    made = init({"main.tf": ENV + code}, BOTH)
    type = code.split('"')[1]
    assert made.left == [f"main.tf:2: data.{type}.x is not converted: {reason}"]
    assert (made.keys("dev"), made.keys("prod"), made.adoption.lookups.converted) == ({}, {}, 0)
    assert "hunter2" not in repr(made.adoption)


def test_tfvars_name_environments_and_regions_and_override_in_terraforms_order(init):
    made = init(
        {
            "main.tf": ENV
            + "".join(f'variable "{name}" {{ default = "default" }}\n' for name in ("a", "b", "c", "d", "region"))
            + 'provider "aws" { region = var.region }\n'
            + parameter('"/${var.a}/${var.b}/${var.c}/${var.d}/${var.environment}/${var.region}"'),
            "terraform.tfvars": 'b = "base"\nc = "base"\nd = "base"',
            "z.auto.tfvars.json": '{"c": "auto", "d": "auto"}',
            "vars/one.tfvars": 'environment = "blue"\nregion = "eu-west-1"',
            "vars/prod.tfvars": 'environment = "production"\nregion = "eu-west-2"\nd = "own"',
        }
    )
    assert made.targets == ["prod/eu-west-2", "blue/eu-west-1"]
    assert made.keys("blue") == {"X": "ssm:/default/base/auto/auto/blue/eu-west-1"}
    assert made.keys("prod") == {"X": "ssm:/default/base/auto/own/production/eu-west-2"}
    assert '{ "production" = "prod", "blue" = "blue" }[var.environment]' in made.adoption.roots[0].module_block


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (
            {"terraform.tfvars": 'v = "/local"', ".gitignore": "*.tfvars"},
            "var.v is set in terraform.tfvars, which git ignores",
        ),
        (
            {"vars/dev.tfvars": 'v = "/local"', ".gitignore": "*.tfvars"},
            "var.v is set in vars/dev.tfvars, which git ignores",
        ),
        ({"green.tfvars": 'v = "/green"'}, "var.v is set in green.tfvars, which names no environment"),
        ({"dev.tfvars": "v = = 1"}, "var.v may be set in dev.tfvars"),
        (
            {"dev.tfvars": 'v = "/a"', "dev-2.tfvars": 'v = "/b"'},
            "var.v differs between dev-2.tfvars:1 and dev.tfvars:1",
        ),
        ({"override.tf": "variable {{"}, "override.tf could override it, and cannot be read"),
    ],
)
def test_a_default_that_something_may_override_is_not_trusted(init, files, reason):
    made = init({"main.tf": parameter("var.v") + 'variable "v" { default = "/default" }'} | files)
    assert f"main.tf:1: data.aws_ssm_parameter.x is not converted: {reason}" in made.left
    assert made.keys("dev") == {}


def test_code_that_git_ignores_is_not_read(init):
    made = init({"main.tf": parameter('"/shared"'), "override.tf": parameter('"/mine"'), ".gitignore": "override.tf"})
    assert made.keys("dev") == {"X": "ssm:/shared"}


def test_a_state_that_differs_by_environment_is_written_once(init):
    config = 'backend = "s3"\nconfig = { bucket = var.environment == "prod" ? "live" : "play", key = "k" }'
    uses = output(*(f"data.terraform_remote_state.x.outputs.{name}" for name in "ab"))
    made = init({"main.tf": ENV + data("terraform_remote_state", config) + uses}, BOTH)
    assert made.keys("dev") == {key: f"terraform_output:{key.lower()}?state=s3://play/k" for key in "AB"}
    assert made.keys("prod") == {key: f"terraform_output:{key.lower()}?state=s3://live/k" for key in "AB"}
    assert made.text.count("s3://live/k") == 1


def test_a_default_that_respells_an_environment_holds_there(init):
    made = init({"main.tf": 'variable "env" { default = "production" }\n' + parameter('"/${var.env}"')}, BOTH)
    assert (made.keys("dev"), made.keys("prod")) == ({"X": "ssm:/dev"}, {"X": "ssm:/production"})


def test_a_provider_whose_role_is_unclear_is_listed_and_guarded(init):
    provider = 'variable "role" {}\nprovider "aws" {\nassume_role {\nrole_arn = var.role\n}\n}\n'
    made = init({"main.tf": provider + parameter('"/a"')})
    assert made.left == ["main.tf:2: this provider may use credentials of its own, which parambridge does not inherit"]
    assert "account  = data.aws_caller_identity.parambridge.account_id" in made.adoption.roots[0].module_block


def test_a_stage_that_is_no_environment_keeps_its_default(init):
    made = init({"main.tf": 'variable "stage" { default = "v1" }\n' + parameter('"/${var.stage}"')}, BOTH)
    assert made.keys("prod") == {"X": "ssm:/v1"}


def test_a_folder_for_each_environment_calls_one_module(init):
    call = 'module "app" {{\nsource = "../../modules/app"\ntier = "{0}"\n}}\n'
    backend = 'terraform {{\nbackend "s3" {{\nbucket = "b"\nkey = "{0}"\n}}\n}}\n'
    made = init(
        {f"envs/{env}/main.tf": (call + backend).format(env) for env in BOTH}
        | {
            "modules/app/main.tf": 'variable "tier" {}\n'
            + parameter('"/${var.tier}/x"')
            + output("data.aws_ssm_parameter.x.value")
        }
        | {"modules/spare/main.tf": parameter('"/spare"')}
    )
    assert "\n  X: /${env}/x  # also root prod\n" in made.text
    assert {
        key: (root.spec.dir, root.spec.environments, root.spec.state.path) for key, root in made.manifest.roots.items()
    } == {
        "dev": ("envs/dev", ("dev",), "s3://b/dev"),
        "prod": ("envs/prod", ("prod",), "s3://b/prod"),
    }
    assert made.adoption.roots[0].replacements[0].note == "pass it in through module.app"
    assert made.left == [
        "modules/spare/main.tf:1: data.aws_ssm_parameter.x is not converted: it is in a module that no root here calls"
    ]
    assert (made.adoption.lookups.converted, made.adoption.lookups.found) == (1, 2)


def test_credentials_go_on_the_environment_only_where_every_lookup_shares_them(init):
    provider = ENV + 'provider "aws" {\nprofile = "shop-${var.environment}"\n}\n' + parameter('"/a"')
    made = init({"main.tf": provider}, BOTH)
    assert (made.manifest.environments["prod"].spec.profile, made.keys("prod")) == ("shop-prod", {"X": "ssm:/a"})
    assert "account  = data.aws_caller_identity.parambridge.account_id" in made.adoption.roots[0].module_block

    far = 'provider "aws" {\nalias = "far"\nregion = "eu-west-1"\nassume_role {\nrole_arn = "r"\n}\n}\n'
    made = init({"far.tf": far + data("aws_ssm_parameter", 'provider = aws.far\nname = "/a"', "y")}, BOTH)
    assert made.manifest.environments["prod"].spec.profile is None
    assert made.keys("prod") == {"X": "ssm:/a?profile=shop-prod", "Y": "ssm:/a?region=eu-west-1&role_arn=r"}
    assert "account" not in made.adoption.roots[0].module_block


def test_a_root_in_one_of_several_regions_is_read_there(init):
    provider = 'provider "aws" {{ region = "{}" }}\n'.format
    made = init(
        {
            "a/a.tf": provider("us-east-1") + parameter('"/a"', "a"),
            "b/b.tf": provider("eu-west-1") + parameter('"/b"', "b"),
        }
    )
    assert made.keys("dev", "us-east-1") == {"A": "ssm:/a", "B": "ssm:/b?region=eu-west-1"}
    assert made.keys("dev", "eu-west-1") == {"A": "ssm:/a?region=us-east-1", "B": "ssm:/b"}


def test_a_key_never_feeds_a_variable_or_a_paths_child_by_accident(init):
    code = 'variable "host" {}\n' + parameter('"/db/name"', "host") + parameter('"/b"', "flags_on")
    made = init({"main.tf": code + data("aws_ssm_parameters_by_path", 'path = "/flags"', "flags")})
    assert made.keys("dev") == {
        "DbName": "ssm:/db/name",
        "FlagsOn": "ssm:/b",
        "MainFlags": "ssm_path:/flags?recursive=false",
    }


def test_a_data_source_that_gives_a_secrets_value_stays_and_gets_the_locked_version(init):
    uses = [
        "aws_secretsmanager_secret_version.x.secret_string",
        "aws_ssm_parameter.token.value",
        "aws_ssm_parameter.token.type",
    ]
    made = init(
        {
            "app/main.tf": data("aws_secretsmanager_secret", 'name = "db"', "db")
            + data("aws_secretsmanager_secret_version", "secret_id = data.aws_secretsmanager_secret.db.id")
            + parameter('"/token"', "token")
            + output(*(f"data.{use}" for use in uses)),
            "base/main.tf": 'resource "aws_ssm_parameter" "t" {\nname = "/token"\ntype = "SecureString"\n}',
        }
    )
    advice = "parambridge never gives a secret's value, so this stays, and its data source gets the locked version"
    assert made.rows == {
        "data.aws_secretsmanager_secret.db.id": 'module.params.arns["Db"]',
        f"data.{uses[0]}": advice,
        f"data.{uses[1]}": advice,
        f"data.{uses[2]}": "no equivalent: keep the data source for this",
    }
    root = made.adoption.roots[0]
    assert [(pin.argument, pin.value) for pin in root.pins] == [
        ("version_id", 'lookup(module.params.versions, "Db", null)'),
        ("name", '"${module.params.names["Token"]}:${module.params.versions["Token"]}"'),
    ]
    assert [block.address for block in root.deletions] == ["data.aws_secretsmanager_secret.db"]
    assert "# Terraform roots with no look-up to take over:\n#   base\n" in made.text


def test_uses_are_found_in_heredocs_loops_and_nested_blocks(init):
    code = """
        resource "a" "b" {
          user_data = <<EOT
        # $${data.aws_ssm_parameter.x.name}
        ${data.aws_ssm_parameter.x.value}
        EOT
          inner {
            all = [for each in split(",", data.aws_ssm_parameter.x.insecure_value) : each]
          }
        }
        # data.aws_ssm_parameter.x.arn
    """
    [root] = init({"a.tf": parameter('"/a"'), "b.tf": code}).adoption.roots
    assert [(str(row.at), row.old) for row in root.replacements] == [
        ("b.tf:4", "data.aws_ssm_parameter.x.value"),
        ("b.tf:7", "data.aws_ssm_parameter.x.insecure_value"),
    ]


STATE = data("terraform_remote_state", 'backend = "local"\nconfig = { path = "s.tfstate" }', "s")
TEXT, ITEMS = 'module.params.values["O"]', 'module.params.lists["O"]'


@pytest.mark.parametrize(
    ("use", "new"),
    [
        *((use, ITEMS) for use in ("length(@)", "@[0]", "@[count.index]", "@[count.index % 2]", "@[*]", "toset(@)")),
        *((use, ITEMS) for use in ("element(@, 1)", 'join(",", @)', 'concat(["a"], @)', "[@, length(@)]")),
        *((use, f"jsondecode({TEXT})") for use in ("@.team", "@[0].id", "@[*].id", "[length(@), @.team]")),
        *((use, TEXT) for use in ("@", "@[var.k]", "join(@, [])", "contains([], @)", "length([@])")),
    ],
)
def test_a_states_output_is_replaced_by_what_its_uses_show_and_with_a_caution(init, use, new):
    old = "data.terraform_remote_state.s.outputs.o"
    [root] = init({"main.tf": STATE + output(use.replace("@", old))}).adoption.roots
    [row] = root.replacements
    assert (row.old, row.new) == (old, new)
    assert row.note == (
        "`lists` gives the items as text; a map, or a list of numbers or objects, needs jsondecode() of `values`"
        if new == ITEMS
        else "an output arrives as text, so check its type: a list needs `lists`, a bool tobool(),"
        " a number tonumber(), and a map jsondecode()"
    )


def test_a_stacks_output_is_always_text(init):
    old = "data.aws_cloudformation_stack.x.outputs.O"
    assert init({"main.tf": data("aws_cloudformation_stack", 'name = "a"') + output(f"length({old})")}).rows == {
        old: TEXT
    }


@pytest.mark.parametrize("count", ["count = 1", ""])
@pytest.mark.parametrize("splat", ["[*]", ".*"])
def test_a_splat_becomes_a_list_of_one(init, count, splat):
    rows = {
        f"data.aws_ssm_parameter.c{splat}.value": '[module.params.values["C"]]',
        f"data.aws_ssm_parameter.c{splat}.version": '[tonumber(module.params.versions["C"])]',
        f"data.aws_ssm_parameter.c{splat}.type": "no equivalent: keep the data source for this",
        f"data.terraform_remote_state.s{splat}.outputs.o.team": f"[jsondecode({TEXT}).team]",
    }
    code = data("aws_ssm_parameter", f'{count}\nname = "/c"', "c") + STATE.replace("backend", f"{count}\nbackend")
    assert init({"main.tf": code + output(*(f"one({old} )" for old in rows))}).rows == rows


@pytest.mark.parametrize(
    ("name", "reason"),
    [("/aws/reference/secretsmanager/db", "is in Secrets Manager"), ("a/${var.environment}", "does not start with /")],
)
def test_a_name_that_a_manifest_would_refuse_is_left(init, name, reason):
    made = init({"main.tf": ENV + HOST + parameter(f'"{name}"')}, ["prod"])
    assert made.keys("prod") == {"Host": "ssm:/app/prod/host"}
    assert len(made.left) == 1 and reason in made.left[0]
