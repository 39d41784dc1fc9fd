"""What stays unknown, why, and that finding out never takes long."""

import pytest

from bridge.terraform.evaluation.values import Cause, InvalidValue, UnknownValue
from tests.terraform.evaluation.comparison import ours, scope_of

CODE = """
variable "unset" {}
variable "secret" {
  default   = "a"
  sensitive = true
}
data "aws_vpc" "main" {}
data "aws_caller_identity" "maybe" { count = var.unset }
data "aws_region" "off" { count = 0 }
module "remote" { source = "example/vpc/aws" }
module "itself" { source = "./" }
module "child" {
  source   = "./child"
  for_each = { a = "x" }
  name     = each.value
  nested   = local.l40
}
locals {
  broken = [][0]
  circle = local.circle
  l0     = ["a", "a"]
"""
CODE += "".join(f"  l{n + 1} = [local.l{n}, local.l{n}]\n" for n in range(40)) + "}\n"
CHILD = """
variable "name" {}
variable "nested" { type = list(any) }
output "name" { value = var.name }
output "leak" { value = each.key }
output "hidden" {
  value     = "a"
  sensitive = true
}
"""
CAUSES = {
    "var.unset": Cause.VARIABLE,
    'try(var.unset.a, "b")': Cause.VARIABLE,
    "can([var.unset.a])": Cause.VARIABLE,
    'try(data.aws_caller_identity.maybe[0].id, "b")': Cause.VARIABLE,
    "nonsensitive(var.secret)": Cause.SENSITIVE,
    'module.child["a"].hidden': Cause.SENSITIVE,
    'module.child["a"].leak': Cause.OTHER,
    "terraform.workspace": Cause.WORKSPACE,
    'try(data.aws_vpc.main.id, "b")': Cause.RESOURCE,
    "aws_vpc.main.id": Cause.RESOURCE,
    "true ? 1 : aws_vpc.main.id": Cause.RESOURCE,
    'tomap(module.child["a"]).name': Cause.UNSUPPORTED,
    "module.remote.id": Cause.REMOTE_MODULE,
    "module.itself.o0": Cause.REMOTE_MODULE,
    'try(local.broken, "b")': Cause.INVALID,
    "local.circle": Cause.OTHER,
    'try(uuid(), "b")': Cause.UNSUPPORTED,
    'length("é")': Cause.UNSUPPORTED,
    "1 / 3": Cause.UNSUPPORTED,
    'yamldecode("a: no").a': Cause.UNSUPPORTED,
    'jsondecode("\\"\\\\ud800\\"")': Cause.UNSUPPORTED,
    'basename(abspath("."))': Cause.UNSUPPORTED,
    'fileexists("../outside")': Cause.FILE,
    'try(file("link"), "b")': Cause.FILE,
    f'can(regex("(a+)+$", "{"a" * 60}b"))': Cause.UNSUPPORTED,
    f'can(regex("{"a*" * 20}c", "{"a" * 60}"))': Cause.UNSUPPORTED,
    "flatten(local.l40)": Cause.UNSUPPORTED,
    "true ? local.l40 : local.l40": Cause.UNSUPPORTED,
    "flatten([for a in range(999) : [for b in range(999) : [for c in range(999) : c]]])": Cause.UNSUPPORTED,
}


@pytest.fixture
def code(project):
    project.write("main.tf", CODE)
    project.write("child/main.tf", CHILD)
    (project.folder / "link").symlink_to(project.write("../outside", "a"))
    return project


def test_each_unknown_has_its_cause(code):
    found = ours(code, CAUSES, workspace=None)
    assert {each: getattr(value, "cause", value) for each, value in found.items()} == CAUSES
    assert not any(isinstance(value, InvalidValue) for value in found.values())


def test_an_unknown_member_leaves_the_others_known(code):
    expected = {
        'merge({ a = var.unset }, { b = "x" }).b': "x",
        "length([for each in [1, 2] : aws_vpc.main.id])": 2,
        'true ? "a" : var.unset': "a",
        "false && var.unset": False,
        'try(data.aws_region.off[0].name, "none")': "none",
    }
    assert ours(code, expected) == expected


def test_a_called_module_has_its_instance_s_arguments(code):
    scope = scope_of(code.folder)
    call = scope.module.declared["module", "child"]
    [instance] = scope.instances(call)
    inner = instance.called(call)
    assert (inner.variable("name"), inner.instance) == ("x", {})
    with pytest.raises(UnknownValue, match="too many steps"):
        inner.variable("nested")
    assert scope.called(scope.module.declared["module", "remote"]) is None
    with pytest.raises(UnknownValue):
        scope.called(call).variable("name")
