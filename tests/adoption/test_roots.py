"""Workspaces, instances, backends, credentials and Terragrunt's layout."""

import pytest

from bridge.manifest import Target
from bridge.manifest.root import StateFile
from bridge.manifest.scope import Scope
from tests.adoption.test_terraform_code import BOTH, ENV, HOST, data, output, parameter

BY_WORKSPACE = parameter('"/${terraform.workspace}/a"')
REGION = 'provider "aws" { region = "eu-west-1" }\n'


def backend(kind, settings=""):
    return f'terraform {{\nbackend "{kind}" {{\n{settings}\n}}\n}}\n'


def root_in(made, env, name="main"):
    [region] = made.manifest.environments[env].spec.regions
    return Scope(made.manifest, Target(env, region), str).root(name)


@pytest.mark.parametrize(
    ("code", "envs"),
    [
        ('locals { a = terraform.workspace == "blue" || "prod" != terraform.workspace }', ["prod", "blue"]),
        ("locals { a = { default = 0, dev = 1, eu = 2 }[terraform.workspace] }", ["dev", "eu"]),
        ('locals {\nenv = terraform.workspace\na = contains(["qa", "prod"], local.env)\n}', ["qa", "prod"]),
        ('locals { a = [for each in ["test", "prod"] : endswith(terraform.workspace, each)] }', ["test", "prod"]),
        (
            'locals {\nenv = trimprefix(terraform.workspace, "shop-")\na = lookup({ dev = 1 }, local.env, 0)\n'
            'b = substr(terraform.workspace, 4, -1) == "-prod"\nc = terraform.workspace == "other-qa"\n}',
            ["shop-dev", "shop-prod"],
        ),
    ],
)
def test_each_workspace_that_the_code_names_is_an_environment(init, code, envs):
    made = init({"main.tf": BY_WORKSPACE + code})
    assert {env: made.keys(env) for env in made.manifest.environments} == {env: {"X": f"ssm:/{env}/a"} for env in envs}
    assert "env      = terraform.workspace" in made.adoption.roots[0].module_block
    assert root_in(made, envs[0]).cli.workspace == envs[0]


def test_workspaces_with_a_prefix_hold_only_their_own_roots(init):
    code = 'locals {{ a = trimprefix(terraform.workspace, "{}-") == "prod" }}\n'.format
    files = {f"{name}/main.tf": parameter('"/db"') + code(name) for name in ("shop", "shop-eu")}
    made = init(files | {"dns/main.tf": ENV + HOST}, ["dev", "shop-eu-qa"])
    assert {name: root.spec.environments for name, root in made.manifest.roots.items()} == {
        "dns": ("dev",),
        "shop": ("shop-prod",),
        "shop-eu": ("shop-eu-qa", "shop-eu-prod"),
    }


def test_a_variable_is_not_taken_for_the_workspace(init):
    code = 'variable "environment" { default = "dev" }\n' + BY_WORKSPACE + HOST
    made = init({"main.tf": code}, BOTH)
    assert made.keys("prod") == {"X": "ssm:/prod/a"}
    assert made.left == [
        "main.tf:5: data.aws_ssm_parameter.host is not converted:"
        " in prod, var.environment has no value in the files for this workspace"
    ]


def test_a_workspace_that_only_a_tag_uses_leaves_the_variable_in_charge(init):
    made = init({"main.tf": ENV + HOST + "locals { tag = terraform.workspace }"}, BOTH)
    assert "env      = var.environment" in made.adoption.roots[0].module_block


def test_a_workspace_with_no_file_of_its_own_is_no_environment(init):
    code = 'variable "v" { default = "a" }\nlocals { a = terraform.workspace == "production" }\n'
    made = init({"main.tf": code + parameter('"/${terraform.workspace}/${var.v}"'), "prod.tfvars": 'v = "b"'})
    assert {env: made.keys(env) for env in made.manifest.environments} == {"prod": {"X": "ssm:/prod/b"}}


def test_a_key_is_absent_where_its_instance_is_even_if_another_root_reads_the_source(init):
    debug = data("aws_ssm_parameter", 'count = var.environment == "dev" ? 1 : 0\nname = "/debug"', "debug")
    made = init({"a/main.tf": ENV + debug, "b/main.tf": ENV + parameter('"/debug"', "debug")}, BOTH)
    assert [root_in(made, env, "a").keys for env in BOTH] == [("Debug",), ()]
    assert "Debug" not in made.keys("prod")


def test_each_instance_of_a_module_gets_its_own_key(init):
    call = 'module "app" {\nsource = "./app"\nfor_each = toset(["a", "b"])\nteam = each.key\n}'
    inner = 'variable "team" {}\n' + parameter('"/${var.team}"') + output("data.aws_ssm_parameter.x.value")
    made = init({"main.tf": call, "app/main.tf": inner})
    assert made.keys("dev") == {"XA": "ssm:/a", "XB": "ssm:/b"}
    assert [(row.new, row.note) for row in made.adoption.roots[0].replacements] == [
        (f'module.params.values["X{team.upper()}"]', f'pass it in through module.app["{team}"]') for team in "ab"
    ]


@pytest.mark.parametrize(
    ("target", "others", "writer"),
    [
        ("aws_sns_topic.t", 'resource "aws_sns_topic" "t" {}', None),
        ("aws_ssm_parameter.p", 'resource "aws_ssm_parameter" "p" { name = "/other/${aws_vpc.v.id}" }', None),
        ("module.local", 'module "local" { source = "./quiet" }', None),
        ("aws_ssm_parameter.p", 'resource "aws_ssm_parameter" "p" { name = "/app/host" }', "aws_ssm_parameter.p"),
        ("aws_vpc.v", 'resource "aws_ssm_parameter" "p" { name = "/app/${aws_vpc.v.id}" }', "aws_ssm_parameter.p"),
        ("null_resource.n", 'resource "null_resource" "n" {}', "null_resource.n"),
        ("aws_cloudformation_stack.s", 'resource "aws_cloudformation_stack" "s" {}', "aws_cloudformation_stack.s"),
        ("module.local", 'module "local" { source = "./calling" }', "module.local"),
    ],
)
def test_depends_on_is_converted_unless_the_root_may_write_the_source(init, target, others, writer):
    made = init(
        {
            "app/main.tf": data("aws_ssm_parameter", f'name = "/app/host"\ndepends_on = [{target}]') + others,
            "app/quiet/main.tf": 'resource "aws_sns_topic" "t" {}',
            "app/calling/main.tf": 'module "far" { source = "a/b/c" }',
        }
    )
    why = f"app/main.tf:1: data.aws_ssm_parameter.x is not converted: it waits for depends_on, and {writer} may write"
    assert (made.keys("dev"), made.left) == (({}, [f"{why} its source"]) if writer else ({"X": "ssm:/app/host"}, []))


def test_a_remote_states_role_stays_on_its_entry(init):
    config = 'backend = "s3"\nconfig = { bucket = "b", key = "k", assume_role = { role_arn = "r" } }'
    made = init({"main.tf": data("terraform_remote_state", config) + output("data.terraform_remote_state.x.outputs.y")})
    assert made.manifest.environments["dev"].spec.role_arn is None
    assert made.keys("dev") == {"Y": "terraform_output:y?role_arn=r&state=s3://b/k"}


@pytest.mark.parametrize("use", ["try(@.y, null)", "can(@.y)", 'lookup(@, "y", null)', "try([@.y][0], 1)"])
def test_an_output_that_may_be_missing_gets_no_key(init, use):
    state = data("terraform_remote_state", 'backend = "local"')
    made = init({"main.tf": state + output(use.replace("@", "data.terraform_remote_state.x.outputs"))})
    assert (made.keys("dev"), made.rows, len(made.left)) == ({}, {}, 1)


def test_a_path_is_converted_for_all_its_uses_or_for_none(init):
    uses = output(*(f"data.aws_ssm_parameters_by_path.x.{name}" for name in ("names", "types")))
    made = init({"main.tf": data("aws_ssm_parameters_by_path", 'path = "/a"') + uses})
    assert (made.keys("dev"), made.rows) == ({}, {})


def test_an_images_filters_are_kept(init):
    filters = {"name": '"base-*"', "owner-alias": '"amazon"', "architecture": '"arm64", "x86_64"'}
    body = "".join(f'filter {{\nname = "{name}"\nvalues = [{values}]\n}}\n' for name, values in filters.items())
    made = init({"main.tf": data("aws_ami", body)})
    assert made.keys("dev") == {"X": "ami:base-*?filter.architecture=arm64,x86_64&owners=amazon"}


def test_a_region_of_its_own_survives_a_corrected_placeholder(init):
    edge = 'provider "aws" {\nalias = "edge"\nregion = "us-east-1"\n}\n'
    made = init({"main.tf": edge + data("aws_ssm_parameter", 'provider = aws.edge\nname = "/a"')})
    assert "    ssm: /a\n    region: us-east-1\n" in made.text


def test_roots_share_a_blank_only_if_it_is_the_same_parameter(init):
    def root(account):
        role = (
            f'assume_role {{\nrole_arn = "arn:aws:iam::${{local.hub}}:role/r"\n}}\n}}\nlocals {{ hub = {account} }}\n'
        )
        far = data("aws_ssm_parameter", 'provider = aws.far\nname = "/a"')
        return 'provider "aws" {\nalias = "far"\n' + role + far + parameter('"/hub"', "hub") + 'variable "v" {}'

    same = "data.aws_ssm_parameter.hub.value"
    made = init(
        {f"{name}/main.tf": root(account) for name, account in zip("abcd", (same, same, "var.v", "var.v"), strict=True)}
    )
    assert made.manifest.environments["dev"].spec.vars == dict.fromkeys(("hub", "hub_2", "hub_3"))


def test_roots_in_one_environment_each_check_their_account(init):
    made = init({f"{name}/main.tf": parameter('"/a"') for name in "ab"})
    assert all("data.aws_caller_identity.parambridge.account_id" in root.module_block for root in made.adoption.roots)


@pytest.mark.parametrize(
    ("files", "state"),
    [
        (
            {"b.tf": backend("s3", 'bucket = "b"\nkey = "k"\nregion = "us-east-2"\nworkspace_key_prefix = "w"')},
            StateFile(location="s3://b/w/prod/k", region="us-east-2"),
        ),
        (
            {
                "b.tf": backend("s3", 'key = "k"'),
                "dev.s3.tfbackend": 'bucket = "play"',
                "prod.s3.tfbackend": 'bucket = "live"',
            },
            StateFile(location="s3://live/k"),
        ),
        (
            {"b.tf": backend("s3", 'bucket = "b"\nassume_role = { role_arn = "r" }')}
            | {f"backends/{env}.hcl": f'key = "{env}/k"' for env in BOTH},
            StateFile(location="s3://b/prod/k", role_arn="r"),
        ),
        ({}, StateFile(location="terraform.tfstate.d/prod/terraform.tfstate")),
        ({"b.tf": backend("s3")}, None),
        ({"b.tf": backend("gcs", 'bucket = "b"')}, None),
    ],
)
def test_a_backend_gives_the_state_of_each_environment(init, files, state):
    made = init({"main.tf": ENV + REGION + HOST} | files, BOTH)
    assert root_in(made, "prod").state == state
    assert ("TODO: give `state` or `cli`" in made.text) == (state is None)


@pytest.mark.parametrize(
    ("name", "code", "program", "workspace"),
    [
        ("envs/prod/a.tf", backend("http"), "terraform", None),
        ("envs/prod/a.tf", 'terraform {\ncloud {\nworkspaces { name = "w" }\n}\n}\n', "terraform", "w"),
        ("envs/prod/a.tf", "terraform {\nencryption {}\n}\n", "tofu", None),
        ("prod.tofu", backend("gcs") + 'locals { a = terraform.workspace == "prod" }\n', "tofu", "prod"),
    ],
)
def test_any_other_backend_is_read_by_its_program(init, name, code, program, workspace):
    made = init({name: code + parameter('"/a"')})
    state = root_in(made, "prod", *made.manifest.roots).state
    assert (state.program, state.workspace) == (program, workspace)


@pytest.mark.parametrize("name", ["envs/{}/main.tf", "{}/main.tf", "vars/{}.tfvars"])
def test_an_environment_named_build_is_found(init, name):
    content = "" if "tfvars" in name else ENV + HOST
    files = {name.format(env): content for env in ("build", "prod")} | ({} if content else {"main.tf": ENV + HOST})
    assert init(files).keys("build") == {"Host": "ssm:/app/build/host"}


def test_a_build_folder_of_output_is_skipped(init):
    assert init({"main.tf": parameter('"/a"'), "build/main.tf": parameter('"/b"', "y")}).keys("dev") == {"X": "ssm:/a"}


def test_only_what_looks_like_production_is_locked(init):
    made = init({"main.tf": ENV + HOST}, ["dev", "pre-prod", "prod", "eu-production"])
    assert [env for env, each in made.manifest.environments.items() if each.spec.locked] == ["prod", "eu-production"]


CODE = {
    "modules/app/main.tf": 'variable "env" { default = "dev" }\nvariable "team" { default = "a" }\n'
    + parameter('"/${var.env}/${var.team}"')
}


def unit(folder, inputs="", rest=""):
    source = "../" * (folder.count("/") + 1) + "modules/app"
    return {f"{folder}/terragrunt.hcl": f'terraform {{\nsource = "{source}"\n}}\ninputs = {{ {inputs} }}\n{rest}'}


def test_units_are_one_root_and_their_inputs_outrank_defaults(init):
    config = '{ bucket = "b", key = "${basename(dirname(get_terragrunt_dir()))}" }'
    state = f'remote_state {{\nbackend = "s3"\nconfig = {config}\n}}'
    made = init(CODE | unit("live/dev/app", rest=state) | unit("live/prod/app", 'env = "prod"', state))
    assert [made.keys(env) for env in BOTH] == [{"X": "ssm:/dev/a"}, {"X": "ssm:/prod/a"}]
    root = root_in(made, "prod", "app")
    assert (root.folder.parts[-3:], root.cli.program, root.state.location) == (
        ("live", "prod", "app"),
        "terragrunt",
        "s3://b/prod",
    )


def test_a_unit_that_gives_no_input_keeps_the_default_whatever_its_folder(init):
    assert init(CODE | unit("live/prod/app")).keys("prod") == {"X": "ssm:/dev/a"}


def test_units_in_several_regions_share_a_key_if_they_differ_only_by_region(init):
    regions = ("eu-west-1", "us-east-1")
    units = [unit(f"live/prod/{region}/app", f'env = "prod", team = "{region}"') for region in regions]
    made = init(CODE | units[0] | units[1])
    assert [made.keys("prod", region) for region in regions] == [{"X": f"ssm:/prod/{region}"} for region in regions]
    assert made.manifest.roots["app"].spec.dir == "live/prod/${region}/app"
    assert init(unit("live/prod/us-east-1/app", 'env = "prod", team = "other"')).keys("prod") == {}


def test_units_that_share_code_and_read_different_sources_are_left(init):
    made = init(CODE | unit("live/prod/one", 'team = "one"') | unit("live/prod/two", 'team = "two"'))
    assert made.keys("prod") == {}
    assert made.left == [
        "modules/app/main.tf:3: data.aws_ssm_parameter.x is not converted:"
        " another unit runs the same code, and reads another source"
    ]


def test_a_units_role_is_the_environments(init):
    made = init(CODE | unit("live/prod/app", rest='iam_role = "arn:aws:iam::1:role/r"'))
    assert made.manifest.environments["prod"].spec.role_arn == "arn:aws:iam::1:role/r"


EAST = 'provider "aws" {\nalias = "us"\nregion = "us-east-1"\n}\n'


@pytest.mark.parametrize(
    ("declared", "used", "inner"), [("", "", "aws"), ('alias = "e"', "provider = aws.e\n", "aws.e")]
)
def test_an_empty_provider_block_stands_for_the_one_that_is_passed(init, declared, used, inner):
    call = f'module "m" {{\nsource = "./m"\nproviders = {{ {inner} = aws.us }}\n}}\n'
    child = f'provider "aws" {{ {declared} }}\n' + data("aws_ssm_parameter", used + 'name = "/a"')
    assert init({"main.tf": REGION + EAST + call, "m/main.tf": child}, ["prod"]).keys("prod") == {
        "X": "ssm:/a?region=us-east-1"
    }


def test_a_modules_own_provider_is_not_taken_for_the_shells(init):
    own = 'provider "aws" {\nassume_role {\nrole_arn = "r"\nexternal_id = "e"\n}\n}\n'
    made = init({"main.tf": REGION + 'module "m" { source = "./m" }', "m/main.tf": own + parameter('"/a"')}, ["prod"])
    assert made.keys("prod") == {}
    assert "the role_arn of its provider is unclear" in made.left[0]


TIER = ENV + 'variable "tier" { default = "main" }\nvariable "size" {}\n' + parameter('"/${var.tier}"')


@pytest.mark.parametrize(
    ("own", "other_name", "other", "keys"),
    [
        ('environment = "prod"', "prod-dr", 'environment = "prod"\ntier = "dr"', {}),
        ('environment = "prod"', "prod-dr", 'tier = "dr"', {}),
        ('environment = "prod"\ntier = "one"', "prod-dr", 'environment = "prod"', {}),
        ('tier = "one"', "prod-us-west-2", "size = 1", {}),
        ('tier = "one"', "prod-sizes", "size = 1", {"X": "ssm:/one"}),
        ('tier = "one"', "prod.backend", 'bucket = "b"', {"X": "ssm:/one"}),
    ],
)
def test_a_variable_that_only_some_files_of_an_environment_set(init, own, other_name, other, keys):
    assert init({"main.tf": TIER, "prod.tfvars": own, f"{other_name}.tfvars": other}).keys("prod") == keys


def test_a_file_without_a_region_keeps_the_default_one(init):
    code = ENV + 'variable "region" { default = "us-east-1" }\nprovider "aws" { region = var.region }\n' + HOST
    prod = 'environment = "prod"\n'
    made = init({"main.tf": code, "prod.tfvars": prod, "prod-west.tfvars": prod + 'region = "us-west-2"'})
    assert made.manifest.environments["prod"].spec.regions == ("us-east-1", "us-west-2")


@pytest.mark.parametrize("above", ["terraform {}", ENV])
def test_code_above_does_not_take_the_files_of_a_root_below(init, above):
    values = 'environment = "prod"\ntier = "one"'
    made = init({"versions.tf": above, "config/prod.tfvars": values, "stacks/api/main.tf": TIER})
    assert made.keys("prod") == {"X": "ssm:/one"}


def test_a_prefix_from_a_list(init):
    code = 'locals {\na = [for p in ["shop-", "old-"] : trimprefix(terraform.workspace, p)]\n'
    made = init({"main.tf": BY_WORKSPACE + code + 'b = substr(terraform.workspace, 4, -1) == "-prod"\n}'})
    assert list(made.manifest.environments) == ["shop-prod"]


@pytest.mark.parametrize(
    ("other", "new"),
    [
        ("true", 'jsondecode(module.params.values["Nat"])'),
        ("2", 'jsondecode(module.params.values["Nat"])'),
        ('"a"', 'module.params.values["Nat"]'),
        ("var.on", None),
    ],
)
def test_a_comparison_with_a_states_output_keeps_its_result(init, other, new):
    state = data("terraform_remote_state", 'backend = "s3"\nconfig = { bucket = "b", key = "k" }')
    made = init({"main.tf": state + output(f"{other} == data.terraform_remote_state.x.outputs.nat")})
    assert made.rows.get("data.terraform_remote_state.x.outputs.nat") == new


@pytest.mark.parametrize(("name", "keys"), [("web-common", {"X": "ssm:/all"}), ("shared-services", {})])
def test_a_file_is_for_every_environment_only_if_its_whole_name_says_so(init, name, keys):
    files = {"web/main.tf": TIER, "web/prod.tfvars": 'environment = "prod"', f"web/{name}.tfvars": 'tier = "all"'}
    assert init(files).keys("prod") == keys
