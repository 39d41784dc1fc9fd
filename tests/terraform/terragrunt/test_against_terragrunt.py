"""Each variable must hold what it holds when Terragrunt itself applies the unit."""

import json
from decimal import Decimal

from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.hcl.module import read_module
from bridge.terraform.roots.addresses import read_data
from bridge.terraform.terragrunt.unit import read_unit, unit_folders
from tests.support.project import execute
from tests.support.terraform import provider_mirror, put_programs_on_path


def code(**types):
    """Each variable has a default, and one output gives them all."""
    lines = [f'variable "{name}" {{\n {declared}\n}}' for name, declared in types.items()]
    return "\n".join([*lines, 'output "all" { value = {' + ", ".join(f"{n} = var.{n}" for n in types) + "} }"])


def texts(*names):
    return dict.fromkeys(names, 'type = string\n default = "dev"')


def compare(project, monkeypatch, files, folder):
    for name, text in files.items():
        project.write(name, text)
    execute(["git", "init", "-q"], cwd=project.folder)
    unit = read_unit(project.folder / folder, lambda _: True)
    module = unit.module(read_module(unit.code))
    assert unit.problems == module.problems == ()
    scope = ModuleScope(module=module, root=module.folder, env="", given=unit.given(module), read_data=read_data)
    ours = scope.value(module.declared["output", "all"].attributes["value"])

    put_programs_on_path(monkeypatch)
    mirror = provider_mirror(project.folder.parent / "mirror")
    env = {"TG_TF_PATH": "terraform", "TF_CLI_ARGS_init": f"-plugin-dir={mirror}"}
    execute(["terragrunt", "apply", "-auto-approve", "-input=false"], cwd=unit.folder, env=env)
    (state,) = project.folder.rglob("terraform.tfstate")
    assert ours == json.loads(state.read_text(), parse_float=Decimal)["outputs"]["all"]["value"]
    return unit, ours


LAYOUT = {
    "root.hcl": """
        locals {
          env    = read_terragrunt_config(find_in_parent_folders("env.hcl"))
          region = read_terragrunt_config(find_in_parent_folders("region.hcl"))
          shared = yamldecode(file(find_in_parent_folders("shared.yaml")))
        }
        inputs = merge(local.env.locals, local.region.locals, local.env.inputs, {
          to = path_relative_to_include(), from = path_relative_from_include(), parent = get_parent_terragrunt_dir()
          name = basename(get_terragrunt_dir()), in_repo = get_path_from_repo_root(), up = get_path_to_repo_root()
          team = local.shared.team, beside = file("beside.txt"), winner = "root", replaced = { root = 1 }
          decoded = jsondecode(read_tfvars_file("../region.tfvars")).size
        })
        generate "more" {
          path      = "more.tf"
          if_exists = "overwrite"
          contents  = <<-EOF
            variable "generated" {
            %{ if local.env.locals.env == "prod" }
              default = "${local.region.locals.region}"
            %{ else }
              default = "none"
            %{ endif }
            }
          EOF
        }
        generate "skipped" {
          path      = "main.tf"
          if_exists = "skip"
          contents  = "nonsense {"
        }
    """,
    "beside.txt": "by the root",
    "shared.yaml": "team: shop",
    "_envcommon/app.hcl": """
        locals { base = "${get_repo_root()}/modules" }
        terraform { source = "${local.base}//app" }
        inputs = {
          winner = "common", common_to = path_relative_to_include()
          deep = { list = [1], map = { a = "common", b = "common" }, emptied = "x", off = true, nulled = "x" }
        }
    """,
    "_envcommon/unmerged.hcl": 'locals { own = "exposed" }\ninputs = { untouched = "merged" }',
    "live/prod/env.hcl": """
        locals {
          env      = "prod"
          env_dir  = basename(get_terragrunt_dir())
          original = basename(get_original_terragrunt_dir())
          env_to   = path_relative_to_include()
        }
        inputs = { from_inputs = "env" }
    """,
    "live/prod/eu-west-1/region.hcl": "locals { region = basename(get_terragrunt_dir()) }",
    "live/prod/eu-west-1/region.tfvars": 'size = "large"',
    "live/prod/eu-west-1/app/terragrunt.hcl": """
        include "root" { path = find_in_parent_folders("root.hcl") }
        include "common" {
          path           = "${dirname(find_in_parent_folders("root.hcl"))}/_envcommon/app.hcl"
          merge_strategy = "deep"
        }
        include "other" {
          path           = "../../../../_envcommon/unmerged.hcl"
          merge_strategy = "no_merge"
          expose         = true
        }
        inputs = {
          exposed  = include.other.locals.own
          labelled = path_relative_to_include("common")
          fallback = try(read_terragrunt_config(find_in_parent_folders("absent.hcl")).locals.x, "fallback")
          absent   = read_terragrunt_config("absent.hcl", { locals = { x = "default" } }).locals.x
          no_inputs = try(read_terragrunt_config("../region.hcl").inputs, "missing")
          rendered = templatefile("name.tpl", { who = "app" })
          replaced = { unit = 2 }
          deep     = { list = [2], map = { b = "unit" }, emptied = "", off = false, nulled = null }
        }
    """,
    "live/prod/eu-west-1/app/name.tpl": "I am ${who}\n",
    "live/prod/eu-west-1/app/own_override.tf": 'variable "overridden" { default = "by the unit" }',
    "modules/app/main.tf": code(
        **texts("env", "region", "env_dir", "original", "env_to", "from_inputs", "to", "from", "parent", "name"),
        **texts("in_repo", "up", "team", "beside", "winner", "decoded", "common_to", "untouched", "exposed"),
        **texts("labelled", "fallback", "absent", "no_inputs", "rendered", "overridden"),
        deep="type = any",
        replaced="type = map(number)",
    ).replace("value = {", "value = {generated = var.generated, "),
}


def test_a_layout_by_environment_and_region(project, monkeypatch):
    unit, values = compare(project, monkeypatch, LAYOUT, "live/prod/eu-west-1/app")
    assert (values["env"], values["region"], values["untouched"]) == ("prod", "eu-west-1", "dev")
    assert (unit.code, unit.package) == (project.folder / "modules/app", project.folder / "modules")
    assert unit_folders(project.folder / name for name in LAYOUT) == [unit.folder]


RANKS = ["input", "env_var", "plain", "auto", "flag", "required", "optional", "unit_block"]


def setting(rank, form='%s = "%s"'):
    """Sets its own variable and those of all that outrank it."""
    return [form % (name, rank) for name in RANKS[RANKS.index(rank) :]]


def test_the_order_of_variable_files_and_the_types_of_inputs(project, monkeypatch):
    files = {
        "live/terragrunt.hcl": f"""
            terraform {{
              extra_arguments "files" {{
                commands           = get_terraform_commands_that_need_vars()
                env_vars           = {{ {", ".join(setting("env_var", 'TF_VAR_%s = "%s"'))} }}
                optional_var_files = ["${{get_parent_terragrunt_dir()}}/optional.tfvars", "/absent.tfvars"]
                required_var_files = ["vars/required.tfvars"]
                arguments          = [{", ".join(setting("flag", '"-var", "%s=%s"'))}, "-var=flag_list=[1]"]
              }}
              extra_arguments "replaced" {{
                commands  = ["plan", "apply"]
                arguments = ["-var=input=wrong"]
              }}
              extra_arguments "other_command" {{
                commands  = ["destroy"]
                arguments = ["-var=input=wrong"]
              }}
            }}
        """,
        "live/optional.tfvars": "\n".join(setting("optional")),
        "live/app/terragrunt.hcl": f"""
            include {{ path = find_in_parent_folders() }}
            terraform {{
              source = "../../code"
              extra_arguments "replaced" {{
                commands  = ["plan", "apply"]
                arguments = ["-var=unit_block=unit_block"]
              }}
            }}
            inputs = {{
              {", ".join(setting("input"))}
              untyped_number = 1.50, untyped_flag = true, any_number = 3, text_number = 7, number_text = "08"
              list_text = "[\\"a\\"]", list = ["a", 1], nulled = null, null_over_file = null, auto_over_null = null
            }}
        """,
        "live/app/terraform.tfvars": "\n".join([*setting("plain"), 'null_over_file = "file"']),
        "live/app/.hidden.auto.tfvars": 'input = "not copied"',
        "code/terraform.tfvars": 'input = "replaced by the file of the unit"',
        "code/a.auto.tfvars": "\n".join([*setting("auto"), 'auto_over_null = "auto"']),
        "code/vars/required.tfvars": "\n".join(setting("required")),
        "code/main.tf": code(
            **texts(*RANKS, "text_number", "nulled", "null_over_file", "auto_over_null"),
            **dict.fromkeys(("list_text", "list", "flag_list"), "type = list(string)"),
            untyped_number="",
            untyped_flag="default = false",
            any_number="type = any",
            number_text="type = number",
        ),
    }
    unit, values = compare(project, monkeypatch, files, "live/app")
    assert [values[name] for name in RANKS] == RANKS
    assert unit_folders(project.folder / name for name in files) == [unit.folder]
