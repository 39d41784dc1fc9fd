"""What the files do not determine is unknown, and never another value."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.dynamic_references import HOLE
from bridge.terraform.evaluation.values import UnknownValue
from bridge.terraform.hcl.module import read_module
from bridge.terraform.terragrunt.merging import NOT_SET, deep_merged, member, merged
from bridge.terraform.terragrunt.unit import read_unit, unit_folders

INCLUDE = 'include "root" { path = "../root.hcl" }\n'
VARIABLES = {"live/app/main.tf": 'variable "a" { default = "dev" }\nvariable "b" { default = "dev" }'}


def shown(value):
    return "?" if isinstance(value, UnknownValue) else value


def given_by(unit):
    return {name: shown(value) for name, value in unit.given(unit.module(read_module(unit.code))).items()}


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ('get_env("STAGE", "dev")', "the environment variable STAGE"),
        ('try(get_env("STAGE"), "dev")', "the environment variable STAGE"),
        ('run_cmd("touch", "ran")', "run_cmd()"),
        ('yamldecode(sops_decrypt_file("x")).a', "sops_decrypt_file()"),
        ("get_aws_account_id()", "get_aws_account_id()"),
        ('try(dependency.db.outputs.x, "none")', "dependency.db"),
        ("feature.f.value", "feature.f"),
        ('try(read_terragrunt_config("secret.hcl").locals.x, "none")', "secret.hcl"),
        ('try(read_terragrunt_config("needs_env.hcl").locals.x, "none")', "STAGE"),
        ('jsondecode(read_tfvars_file("secret.hcl")).x', "secret.hcl"),
        ('file("${get_terragrunt_dir()}/secret.hcl")', "secret.hcl"),
        ("basename(get_repo_root())", "checked out"),
        ('read_terragrunt_config("terragrunt.hcl").inputs.a', "reads itself"),
        ("local.circle", "depends on itself"),
        ('lookup(merge(run_cmd("x"), { k = 1 }), "other", "default")', "run_cmd()"),
        ('keys(merge(run_cmd("x"), { k = 1 })).k', "run_cmd()"),
    ],
)
def test_an_input_that_only_a_run_knows(unit, expression, reason):
    own = 'dependency "db" {\n config_path = "../db"\n mock_outputs = { x = "mock" }\n}'
    own += "\nlocals { circle = local.circle }"
    files = {
        "live/app/secret.hcl": "locals { x = 1 }",
        "live/app/needs_env.hcl": 'locals {\n x = 1\n y = get_env("STAGE")\n}',
        ".git/HEAD": "",
    }
    found = unit(f'{own}\ninputs = {{ a = {expression}, b = "known" }}', files)
    assert reason in found.input("a").reason
    assert (found.input("b"), found.input("c")) == ("known", NOT_SET)


def test_an_unknown_part_of_a_merge_hides_all_but_what_comes_after_it(unit):
    root = 'locals { all = merge({ before = "x" }, run_cmd("x"), { after = "y" }) }\ninputs = local.all'
    own = 'include {\n path = "../root.hcl"\n expose = true\n}\ninputs = { own = include.locals.all.after }'
    found = unit(own, {"live/root.hcl": root})
    assert [shown(found.input(name)) for name in ("before", "other", "after", "own")] == ["?", "?", "y", "y"]


_OBJECTS = st.dictionaries(
    st.sampled_from("ab"),
    st.recursive(st.sampled_from(["x", "y", ["i"], None]), lambda inner: st.dictionaries(st.sampled_from("ab"), inner)),
)


def agrees(partial, whole):
    if isinstance(partial, UnknownValue):
        return all(agrees(each, member(whole, name)) for name, each in getattr(partial, "members", {}).items())
    if isinstance(partial, dict) and isinstance(whole, dict):
        return partial.keys() == whole.keys() and all(agrees(partial[name], whole[name]) for name in partial)
    return partial == whole


@given(st.lists(_OBJECTS, min_size=3, max_size=3), st.integers(0, 2), st.booleans())
def test_what_a_merge_knows_without_one_part_holds_whatever_that_part_is(parts, hidden, is_deep):
    def result(first, second, third):
        return deep_merged(first, merged([second, third])) if is_deep else merged([first, second, third])

    assert agrees(result(*parts[:hidden], UnknownValue("hidden"), *parts[hidden + 1 :]), result(*parts))


@pytest.mark.parametrize(
    ("own", "files", "problem"),
    [
        (INCLUDE, {}, ("terragrunt.hcl", 1, "does not exist")),
        ('#\ninclude { path = find_in_parent_folders("absent.hcl") }', {}, ("terragrunt.hcl", 2, "no folder above")),
        ('include { path = "secret.hcl" }', {"live/app/secret.hcl": ""}, ("terragrunt.hcl", 1, "not among")),
        ('include { path = "terragrunt.hcl" }', {}, ("terragrunt.hcl", 1, "an `include` of its own")),
        (f'include {{ path = "{"x" * 5000}" }}', {}, ("terragrunt.hcl", 1, "does not exist")),
        (INCLUDE, {"live/root.hcl": "a = 1\nb = = 2"}, ("root.hcl", 2, "cannot parse")),
        ("inputs = " + "[" * 3000 + "]" * 3000, {}, ("terragrunt.hcl", None, "too deeply")),
        ("", {"live/app/terragrunt.hcl.json": "{}"}, ("terragrunt.hcl.json", None, "JSON form")),
        ("", {"live/app/terragrunt.autoinclude.hcl": ""}, ("terragrunt.autoinclude.hcl", None, "not read")),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_may_set_anything(unit, own, files, problem):
    found = unit(own, files)
    first = found.problems[0]
    assert (first.at.file.name, first.at.line) == problem[:2]
    assert problem[2] in first.message
    assert {shown(each) for each in (found.input("a"), found.code, found.iam_role, found.backend.name)} == {"?"}


def test_a_long_chain_and_a_huge_value_are_unknown(unit):
    chain = "".join(f"c{n} = local.c{n + 1}\nh{n} = [local.h{n + 1}, local.h{n + 1}]\n" for n in range(900))
    own = f"locals {{\n{chain}c900 = 1\nh900 = 1\n}}\n"
    assert given_by(unit(own + "inputs = { a = local.c0 }", VARIABLES))["a"] == "?"
    assert given_by(unit(own + "inputs = { b = local.h870 }")) == {"b": "?"}


def test_a_file_as_windows_saves_it(unit):
    root = '\ufeffinputs = {\r\n\ta = "é"\r\n}\r\n'.encode()
    assert unit('include { path = "../my root.hcl" }', {"live/my root.hcl": root}).input("a") == "é"


@pytest.mark.parametrize(
    ("source", "code", "package"),
    [
        ('"../../code//app"', "code/app", "code"),
        ('"../..///code/app?ref=v1"', "code/app", ""),
        ('"${get_terragrunt_dir()}/../../code/app"', "code/app", "code/app"),
        ('get_env("A") == "" ? "../../code//app" : "git::h//code/app?ref=${get_env("B")}"', "code/app", "code"),
        ('get_env("A") == "" ? "../../code//app" : "git::https://h.example/r//code/other"', None, None),
        ('get_env("A") == "" ? "../../code//app" : "../../code"', None, None),
        ('"git@h.example:r.git//code/app"', None, None),
        ('"tfr:///a/b/aws?version=1"', None, None),
        ('"github.com/a/b"', None, None),
    ],
)
def test_the_source(unit, project, source, code, package):
    found = unit(INCLUDE, {"live/root.hcl": f"terraform {{ source = {source} }}", "code/app/main.tf": ""})
    expected = (project.folder / code, project.folder / package) if code else ("?", None)
    assert (shown(found.code), found.package, found.problems) == (*expected, ())
    assert found.may_be_remote == bool(code and "get_env" in source)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('arguments = ["-var", "a=${get_env("A")}", "-lock-timeout=${get_env("T")}"]', {"a": "?", "b": "input"}),
        ('arguments = ["-var-file=${get_env("A")}.tfvars", "-var=b=flag"]', {"a": "?", "b": "flag"}),
        ('arguments = [get_env("FLAGS")]', {"a": "?", "b": "?"}),
        ('arguments = get_env("A") == "" ? ["-var", "a=1"] : ["saved.plan"]', {"a": "?", "b": "input"}),
        ('required_var_files = ["secret.tfvars"]', {"a": "?", "b": "?"}),
        ('optional_var_files = ["${get_env("A")}.tfvars"]', {"a": "?", "b": "?"}),
        ('optional_var_files = ["b.tfvars", "absent.tfvars"]', {"b": "?"}),
        ('env_vars = { TF_VAR_a = get_env("A") }', {"a": "?", "b": "input"}),
        ('env_vars = { TF_CLI_ARGS_plan = "-var-file=x" }', {"a": "?", "b": "?"}),
    ],
)
def test_arguments_that_are_not_known(unit, arguments, expected):
    block = f'terraform {{\n extra_arguments "x" {{\n commands = ["plan", "apply"]\n {arguments}\n}}\n}}'
    files = VARIABLES | {"live/app/secret.tfvars": "", "live/app/b.tfvars": 'b = "file"'}
    assert given_by(unit(block + '\ninputs = { b = "input" }', files)) == expected


def test_an_argument_for_plan_alone_is_not_trusted(unit):
    own = 'terraform {\n extra_arguments "x" {\n commands = ["plan"]\n arguments = ["-var=a=1"]\n}\n}'
    assert given_by(unit(own, VARIABLES)) == {"a": "?"}


def test_a_generated_variable_file_outranks_inputs(unit):
    contents = r'"a = \"file\"\nb = \"${get_env("B")}\""'
    own = f'generate "v" {{\n path = "x.auto.tfvars"\n if_exists = "overwrite"\n contents = {contents}\n}}'
    assert given_by(unit(own + "\ninputs = { a = 1, b = 2 }", VARIABLES)) == {"a": "file", "b": "?"}


def test_the_role_the_program_the_workspace_and_the_backend(unit):
    root = """
        iam_role         = "arn:aws:iam::111111111111:role/deploy"
        terraform_binary = "/usr/bin/tofu"
        remote_state {
          backend = "s3"
          config  = { bucket = "b-${get_aws_account_id()}", key = "${path_relative_to_include()}/state" }
        }
        terraform {
          extra_arguments "w" {
            commands = get_terraform_commands_that_need_vars()
            env_vars = { TF_WORKSPACE = "prod", AWS_PROFILE = "p" }
          }
        }
    """
    found = unit(INCLUDE, {"live/root.hcl": root})
    assert (found.iam_role[-6:], found.workspace) == ("deploy", "prod")
    config = found.backend.config
    assert (found.backend.name, shown(config["bucket"]), config["key"]) == ("s3", "?", "app/state")
    bare = unit("")
    assert (bare.iam_role, bare.workspace, bare.backend, bare.code) == (*[None] * 3, bare.folder)


def test_dependencies_are_merged_by_their_labels(unit, project):
    root = 'dependency "a" { config_path = "../old" }\ndependency "b" { config_path = "../b" }'
    own = """
        dependency "a" { config_path = "../new" }
        dependency "off" {
          config_path = "../off"
          enabled     = 1 == 2
        }
        dependencies { paths = ["../c", get_env("D")] }
    """
    found = unit(INCLUDE + own, {"live/root.hcl": root}).dependencies
    assert [Path(read.source.name).name for read in found] == ["new", "b", "c", HOLE]


def test_which_folders_are_units(project):
    files = {
        "terragrunt.hcl": "inputs = {}",
        "common/terragrunt.hcl": 'terraform { source = "../code" }',
        "a/terragrunt.hcl": 'include { path = "../common/terragrunt.hcl" }',
        "b/terragrunt.hcl": "",
        "b/main.tf": "",
        "b/inner/terragrunt.hcl": "broken {",
        "b/.terragrunt-cache/x/terragrunt.hcl": "",
        "stack/terragrunt.stack.hcl": "",
    }
    found = unit_folders([project.write(name, text) for name, text in files.items()])
    assert found == [project.folder / name for name in ("a", "b", "b/inner", "stack")]
    assert "describes a Terragrunt stack" in read_unit(found[-1], lambda _: True).problems[0].message
