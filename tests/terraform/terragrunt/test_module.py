"""The code as Terraform sees it in a unit's working folder."""

import pytest

from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import UnknownValue
from bridge.terraform.hcl.module import read_module
from bridge.terraform.roots.addresses import read_data

SOURCE = 'terraform { source = "../../code" }\nlocals {\n open = get_env("X")\n region = "eu-west-1"\n}\n'


def generating(contents, path="provider.tf"):
    return f'generate "g" {{\n path = "{path}"\n if_exists = "overwrite"\n contents = <<EOF\n{contents}\nEOF\n}}'


def providers(unit):
    module = unit.module(read_module(unit.code))
    scope = ModuleScope(module=module, root=module.folder, env="", read_data=read_data)

    def values(block):
        found = {name: scope.attempt(each) for name, each in block.attributes.items()}
        found = {name: "?" if isinstance(each, UnknownValue) else each for name, each in found.items()}
        return found | {inner.kind: values(inner) for inner in block.blocks}

    return [values(block) for block in module.of_kind("provider")]


ANYWHERE = {"region": "?", "profile": "?", "assume_role": {"role_arn": "?"}}
REGION = {"region": "eu-west-1"}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("allowed_account_ids = [${local.open}]", [REGION | {"allowed_account_ids": "?"}]),
        ('profile = "a-${local.open}"', [REGION | {"profile": "?"}]),
        ('assume_role {\n role_arn = "arn:${local.open}"\n}', [REGION | {"assume_role": {"role_arn": "?"}}]),
        ('%{ if local.open == "" }\n profile = "p"\n%{ endif }', [REGION | {"profile": "?"}]),
        ('%{ if local.region != "" }\n profile = "p"\n%{ endif }', [REGION | {"profile": "p"}]),
        ('profile = "${local.open == "" ? "a" : "b"}"', [REGION | {"profile": "?"}]),
        ('alias = "a"\n${local.open}', [ANYWHERE | REGION | {"alias": "a"}]),
        ("${local.open}", [ANYWHERE]),
        ("${local.open} {{", [ANYWHERE]),
    ],
)
def test_an_unknown_piece_of_a_provider(unit, lines, expected):
    contents = f'provider "aws" {{\n region = "${{local.region}}"\n{lines}\n}}'
    assert providers(unit(SOURCE + generating(contents), {"code/main.tf": ""})) == expected


def test_a_provider_that_may_not_be_there_leaves_the_others_known(unit):
    maybe = '%{ if local.open == "" }\nprovider "aws" {\n alias = "dns"\n region = "us-east-1"\n}\n%{ endif }'
    found = unit(SOURCE + generating('provider "aws" { region = "eu-west-1" }\n' + maybe), {"code/main.tf": ""})
    assert (providers(found), found.problems) == ([REGION, {"alias": "dns", "region": "?"}], ())


def test_a_provider_from_a_template_file(unit):
    contents = 'templatefile("p.tpl", { region = local.region, profile = local.open })'
    own = SOURCE + f'generate = {{}}\ngenerate "g" {{\n path = "p.tf"\n if_exists = "skip"\n contents = {contents}\n}}'
    template = 'provider "aws" {\n region = "${region}"\n profile = "${profile}"\n}\n'
    assert providers(unit(own, {"code/main.tf": "", "live/app/p.tpl": template})) == [REGION | {"profile": "?"}]


def test_a_generated_file_that_is_not_known_still_replaces_the_codes(unit):
    found = unit(SOURCE + generating("${local.open}"), {"code/provider.tf": 'provider "aws" { region = "old" }'})
    assert providers(found) == [ANYWHERE]
    (problem,) = found.module(read_module(found.code)).problems
    assert (problem.message, problem.at.line) == ("provider.tf cannot be worked out in full", 6)


@pytest.mark.parametrize("override", [{}, {"code/override.tf": 'provider "aws" { profile = "p" }'}])
def test_blocks_of_the_code_stay_the_same_objects(unit, override):
    files = {
        "code/main.tf": 'locals {\n a = 1\n b = 2\n}\ndata "aws_ssm_parameter" "p" { name = "/x" }',
        "code/replaced.tf": 'variable "old" {}',
        "live/app/replaced.tf": 'variable "new" {}',
    }
    found = unit(SOURCE + generating('provider "aws" { region = "eu-west-1" }'), files | override)
    code = read_module(found.code)
    module = found.module(code)
    assert [block.labels[-1] for block in module.blocks if block in code.blocks] == ["a", "b", "p"]
    assert [block.labels for block in module.of_kind("variable")] == [("new",)]
    assert providers(found) == [REGION | ({"profile": "p"} if override else {})]
